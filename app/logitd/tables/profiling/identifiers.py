"""Columns that name rows or things, and do not measure them."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from logitd.tables.cells.columns import Floats, floats
from logitd.tables.formats.header import UNNAMED, name_words
from logitd.tables.profiling.spans import Span

_THINGS = (
    "account|applicant|case|client|code|customer|cust|employee|invoice|item|loan|member|order"
    "|passenger|patient|person|pupil|respondent|phone|policy|product|record|row|sample|serial|session|student"
    "|subject|ticket|transaction|user"
)
_GROUPS = "ad|branch|campaign|category|class|group|hospital|region|school|shop|site|store|team"
_ID_NAME = re.compile(
    rf"(.* )?(id|uid|uuid|guid|identifier)( \d+)?|id .*|index|idx|key|pk|no|nr|obs|rows?"
    r"|id(no|nr|num)|s[lr]? ?no"
    rf"|row ?names?|(.* )?({_THINGS}) ?(id|no|nr|num|number|key|index)"
)
_CODE_NAME = re.compile(
    r"(.* )?(id|uid|identifier|(?<!of )code|zip|zipcode|postcode|sku|version)( \d+)?|id .*"
    r"|.* (cd|key)|user|customer|patient|subject|site|store"
    rf"|(.* )?({_THINGS}|{_GROUPS}) ?(id|no|nr|number|key)"
)
_INDEX_NAME = re.compile(rf"({UNNAMED}|index level) \d+")
# These go up by one from row to row too, and say something about each.
_SCALE_NAME = re.compile(
    r"\b(t|time|year|yr|quarter|month|week|day|hour|age|period|rank|score|count|dose)s?\b"
)
_MAX_SAMPLE = 1_000_000


def has_id_name(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(name_words(name)))


def has_code_name(name: str) -> bool:
    """Numbers under such a name stand for things, and their size means nothing."""
    return bool(_CODE_NAME.fullmatch(name_words(name)))


def has_dotted_code_name(name: str) -> bool:
    """So do decimals under these. Under `id`, they are more likely an inner diameter."""
    return has_code_name(name) and bool(re.search("code|version", name_words(name)))


def is_named_identifier(name: str, place: int, distinct: int, present: int, measured: bool) -> bool:
    """Prose and measurements are no identifiers, even under a name such as `index`."""
    named = _is_index(name, place) or (has_id_name(name) and not measured)
    return named and distinct >= max(0.8 * present, 3)


def levels_seldom_repeat(distinct: int, present: int) -> bool:
    """A thousand repeats are enough to learn from, as with tail numbers, unless they are rare."""
    if present - distinct >= max(1_000, present / 10):
        return False
    return distinct >= max(present * 2 / 3, 20) or distinct == present >= 10


def may_be_identifier(name: str, place: int, span: Span) -> bool:
    """Whether stored numbers are worth reading again to find out."""
    if span.wholes < span.present or span.present < 3:
        return False
    return _is_consecutive(span) or _is_index(name, place) or has_id_name(name)


def is_identifier_number(
    name: str, place: int, width: int, span: Span, arrays: Sequence[pa.Array]
) -> bool:
    """Distinct whole numbers may be amounts, so it takes a name, or numbers that count the rows."""
    if not may_be_identifier(name, place, span):
        return False
    if _is_index(name, place):
        return True
    if has_id_name(name):
        return _distinct_share(arrays) >= 0.8
    if _SCALE_NAME.search(name_words(name)):
        return False
    years = 1_000 < span.low < span.high < 2_200
    serial = span.low in (0, 1) or (place == 0 and 0 <= span.low < 1e8 and not years)
    # Beside only a target, even 1, 2, 3 must be the feature.
    if width <= 2 or not serial:
        return False
    # The order of the rows is evidence too, so fewer of them are enough.
    if span.present >= (6 if place == 0 else 30) and (np.diff(_sample(arrays)) == 1).all():
        return True
    enough = 30 if place == 0 and span.low in (0, 1) else 200
    return span.present >= enough and _distinct_share(arrays) == 1


def _is_consecutive(span: Span) -> bool:
    return span.high - span.low + 1 == span.present


def _is_index(name: str, place: int) -> bool:
    words = name_words(name)
    return bool(_INDEX_NAME.fullmatch(words)) and (place == 0 or words.startswith("index"))


def _sample(arrays: Sequence[pa.Array]) -> Floats:
    values = floats(pa.chunked_array(arrays).slice(0, _MAX_SAMPLE).combine_chunks())
    return values[~np.isnan(values)]


def _distinct_share(arrays: Sequence[pa.Array]) -> float:
    values = np.sort(_sample(arrays))
    return (1 + int(np.count_nonzero(np.diff(values)))) / max(len(values), 1)
