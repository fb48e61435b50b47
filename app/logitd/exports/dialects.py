"""Where the databases differ. In the patterns, {0} stands for an expression."""

from collections.abc import Callable
from dataclasses import dataclass
from string import ascii_lowercase, ascii_uppercase
from typing import Literal

import numpy as np

from logitd.exports.translation import NO_NUMBER, NUMBER, folded
from logitd.model.features.date import Unit

Dialect = Literal["postgresql", "sqlite", "duckdb"]


@dataclass(frozen=True, kw_only=True)
class Syntax:
    title: str
    stored_name: Callable[[str], str]
    """Two names are the same to the database if this makes them equal."""
    escape_prefix: str | None = None
    """Marks a string whose backslashes are doubled, where a setting could make them escapes."""
    literal: Callable[[float], str]
    """Digits that read back as the same double."""
    double: str = "{0}"
    trimmed: str
    single_spaced: str
    """A trimmed text, with each run of white space as one space."""
    folded: str = "lower({0})"
    """A text with A to Z in lower case."""
    normalized: str = "{0}"
    """A text in Unicode's form NFKC, if the database can do that."""
    by_value: str
    """Branches of a CASE: for a cell {0}, trimmed as {1}, that is a number, its `value_key`."""
    value_key: Callable[[float], str | float]
    number: str
    """Null for an empty cell. Anything else but a number is an error, or what `filled` knows."""
    number_or_boolean: str
    seconds: str
    """The same for a date, since 1970."""
    filled: str = "coalesce({0}, {1})"
    """A number as read, {0}, or {1} for a missing one. Null for one that could not be read."""
    calendar: dict[Unit, str]
    """From seconds: the month from 1, the weekday from Sunday as 0, and the hour."""
    from_json: str | None = None
    """The number that the JSON object {0} has for the key {1}, if the database finds it quickly."""
    greatest: str = "greatest"
    fence: str
    """Keeps a step from being merged into the next, which would work it out again for each use."""


def _shortest(value: float) -> str:
    return repr(float(value))


def _with_exponent(value: float) -> str:
    """Without one, DuckDB takes the digits for a decimal, which it rounds."""
    digits = _shortest(value)
    return digits if "e" in digits else f"{digits}e0"


def _whole(pattern: str) -> str:
    """A regular expression for a whole text, as a literal within a format string."""
    return f"'^(?:{pattern})$'".replace("{", "{{").replace("}", "}}")


_UTC = "to_timestamp({0}) AT TIME ZONE 'UTC'"
_DUCKDB_UTC = "make_timestamp(CAST(floor({0}) AS bigint) * 1000000)"
_DUCKDB_NUMBER = "NULLIF(CAST({0} AS double), CAST('NaN' AS double))"
# A bare CAST would read any text as some number, and julianday() any number as some date.
_SQLITE_READ = "CASE WHEN coalesce(trim({0}), '') <> '' THEN coalesce(%s, '?') END"
_SQLITE_NUMBER = _SQLITE_READ % "CASE WHEN CAST({0} AS real) = {0} THEN CAST({0} AS real) END"
_SQLITE_SECONDS = _SQLITE_READ % (
    "CASE WHEN {0} GLOB '????-*' THEN round((julianday({0}) - 2440587.5) * 86400, 3) END"
)
_SQLITE_SPACED = "replace(replace(replace({0}, char(9), ' '), char(10), ' '), char(13), ' ')"
# Each space gets a mark behind it. Then marks go with the space after them, and then alone.
_SQLITE_SINGLE_SPACED = (
    f"replace(replace(replace({_SQLITE_SPACED}, ' ', char(32, 9)), char(9, 32), ''), char(9), '')"
)
# What is left of a number without the digits at its ends tells a code, such as 007 or 12E3.
_SQLITE_BY_VALUE = (
    "WHEN typeof({0}) = 'real' THEN {0} "
    "WHEN CAST({1} AS real) = ({1} || '') AND {1} NOT GLOB '*[eE]*[0-9][0-9][0-9]' "
    "AND CASE trim({1}, '0123456789') WHEN '' THEN length({1}) < 16 AND {1} NOT GLOB '0?*' "
    "WHEN '-' THEN length({1}) < 17 WHEN 'E' THEN 0 ELSE 1 END THEN CAST({1} AS real)"
)

SYNTAX: dict[Dialect, Syntax] = {
    "postgresql": Syntax(
        title="PostgreSQL",
        stored_name=lambda name: name.encode()[:63].decode(errors="ignore"),
        escape_prefix="E",
        literal=_shortest,
        double="CAST({0} AS double precision)",
        # Under this collation lower() changes A to Z alone, whatever the database's locale.
        trimmed="btrim(replace(CAST({0} AS text), '\xa0', ' '), E' \\t\\n\\r') COLLATE \"C\"",
        single_spaced="regexp_replace({0}, E'[ \\t\\n\\r]+', ' ', 'g')",
        # normalize() is an error in a database with one byte a character.
        normalized="CASE WHEN octet_length({0}) = length({0}) THEN {0} "
        "ELSE btrim(normalize({0}, NFKC)) END",
        by_value=f"WHEN {{1}} ~ {_whole(NUMBER)} AND {{1}} !~ {_whole(NO_NUMBER)} "
        "THEN CAST(trim_scale(CAST({1} AS numeric)) AS text)",
        value_key=lambda number: np.format_float_positional(number + 0.0, trim="-"),
        number="NULLIF(CAST({0} AS double precision), 'NaN')",
        # Text is the one type that both booleans and numbers can be cast to.
        number_or_boolean="NULLIF(CAST(CASE CAST({0} AS text) WHEN 'true' THEN '1' "
        "WHEN 'false' THEN '0' ELSE CAST({0} AS text) END AS double precision), 'NaN')",
        seconds="CAST(EXTRACT(EPOCH FROM {0}) AS double precision)",
        calendar={
            "month": f"EXTRACT(MONTH FROM {_UTC})",
            "weekday": f"EXTRACT(DOW FROM {_UTC})",
            "hour": f"EXTRACT(HOUR FROM {_UTC})",
        },
        from_json="CAST(CAST({0} AS jsonb) ->> CAST({1} AS text) AS double precision)",
        fence=" OFFSET 0",
    ),
    "sqlite": Syntax(
        title="SQLite",
        stored_name=folded,
        literal=_shortest,
        trimmed="trim(replace(CAST({0} AS text), char(160), ' '), char(32, 9, 10, 13))",
        single_spaced=_SQLITE_SINGLE_SPACED,
        by_value=_SQLITE_BY_VALUE,
        value_key=float,
        number=_SQLITE_NUMBER,
        number_or_boolean=_SQLITE_NUMBER,
        seconds=_SQLITE_SECONDS,
        filled="nullif(coalesce({0}, {1}), '?')",
        calendar={
            "month": "strftime('%m', {0}, 'unixepoch')",
            "weekday": "strftime('%w', {0}, 'unixepoch')",
            "hour": "strftime('%H', {0}, 'unixepoch')",
        },
        greatest="max",
        fence=" LIMIT -1 OFFSET 0",
    ),
    "duckdb": Syntax(
        title="DuckDB",
        stored_name=folded,
        literal=_with_exponent,
        trimmed="trim(replace(CAST({0} AS text), chr(160), ' '), E' \\t\\n\\r')",
        single_spaced="regexp_replace({0}, '[ \\t\\n\\r]+', ' ', 'g')",
        folded=f"translate({{0}}, '{ascii_uppercase}', '{ascii_lowercase}')",
        by_value=f"WHEN {{1}} ~ {_whole(NUMBER)} AND {{1}} !~ {_whole(NO_NUMBER)} "
        "THEN printf('%.16e', TRY_CAST({1} AS double) + 0e0)",
        value_key=lambda number: f"{number + 0.0:.16e}",
        number=_DUCKDB_NUMBER,
        number_or_boolean=_DUCKDB_NUMBER,
        seconds="epoch({0})",
        calendar={
            "month": f"month({_DUCKDB_UTC})",
            "weekday": f"dayofweek({_DUCKDB_UTC})",
            "hour": f"hour({_DUCKDB_UTC})",
        },
        fence="",
    ),
}


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def text_literal(text: str, syntax: Syntax) -> str:
    literal = "'" + text.replace("'", "''") + "'"
    if syntax.escape_prefix and "\\" in text:
        return syntax.escape_prefix + literal.replace("\\", "\\\\")
    return literal
