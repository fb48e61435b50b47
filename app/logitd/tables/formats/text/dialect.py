"""The character between cells. Quoting is never guessed: a sample may have none of it."""

import re
from contextlib import suppress

import clevercsv

from logitd.errors import Refusal
from logitd.tables.cells.cells import quoted

DELIMITERS = ",;\t|"
SEP_LINE = re.compile(rb'"?sep=([\t!#-/:-@|~])"?[\r\n]', re.IGNORECASE)

_QUOTED = re.compile(r'(?<![^,;\t|\r\n ])"(?:[^"]++|"")*+"?')
# As R's write.table begins. Other spaces are more likely to be part of a cell.
_SPACED_NAMES = re.compile(rb'"[^"\r\n]*+"(?: "[^"\r\n]*+")++[\r\n]')
_SAMPLE_LINES = 24
# The detector's time grows with the sample. In longer lines, counting the marks is enough.
_SAMPLE_LENGTH = 2**12


def choose_delimiter(start: bytes, given: str | None) -> str:
    if given is not None:
        return _checked("\t" if given in ("tab", "\\t") else given)
    if stated := SEP_LINE.match(start):
        return stated[1].decode()
    if _SPACED_NAMES.match(start):
        return " "
    text = _QUOTED.sub("x", start[: 2**15].decode(errors="ignore"))
    lines = [line for line in re.split(r"[\r\n]+", text)[:_SAMPLE_LINES] if line.strip()]
    # A delimiter is in most rows, and titles come first. A table of one column has no delimiter.
    later = lines[len(lines) // 2 :]
    usual = [mark for mark in DELIMITERS if sum(mark in line for line in later) >= len(later) / 2]
    if any(len({line.count(mark) for line in lines}) == 1 for mark in ";\t" if mark in usual):
        # Commas that are as regular are decimal ones.
        usual = [mark for mark in usual if mark != ","]
    usual.sort(key=text.count, reverse=True)
    while len(lines) > 2 and sum(map(len, lines)) > _SAMPLE_LENGTH:
        lines.pop()
    if len(usual) > 1 and sum(map(len, lines)) <= 4 * _SAMPLE_LENGTH:
        # Without these marks, it has no quotes and escapes to try for each delimiter.
        sample = re.sub(r"""["'~\\\0]""", "", "\n".join(lines))
        with suppress(clevercsv.Error):
            dialect = clevercsv.Detector().detect(sample, delimiters=usual)
            if dialect and dialect.delimiter in usual:
                return str(dialect.delimiter)
    return usual[0] if usual else ","


def _checked(delimiter: str) -> str:
    if not re.fullmatch(r'(?!["0-9A-Za-z])[\t\x01\x1f -~]', delimiter):
        detail = f"`delimiter` is {quoted(delimiter)}. Give one punctuation mark, or `tab`."
        raise Refusal("invalid_parameter", detail)
    return delimiter
