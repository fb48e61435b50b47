"""Numbers such as -999 and 999, which surveys and instruments write where a value is missing."""

from collections.abc import Sequence

import numpy as np

from logitd.schemas.base import Notice
from logitd.tables.cells.cells import quoted, scalar_text
from logitd.tables.cells.columns import Floats
from logitd.tables.profiling.spans import Span, merged, span_of

_NINES = frozenset(
    float("9" * digits + fraction) for digits in range(2, 11) for fraction in ("", ".9", ".99")
)
_NEGATIVE_CODES = [-9.0, *(-nines for nines in _NINES)]
# Beside 99 for no answer, a survey may have 97 and 98 for other reasons.
_NEIGHBOURS = 2


def may_have_codes(span: Span) -> bool:
    return span.low in _NEGATIVE_CODES or span.high in _NINES


def negative_codes(parts: Sequence[Floats], span: Span) -> list[str]:
    """Every negative number of the column, if each is all nines."""
    if span.low not in _NEGATIVE_CODES or span.high < 0:
        return []
    negatives = np.unique(np.concatenate([np.unique(part[part < 0]) for part in parts])).tolist()
    return list(map(scalar_text, negatives)) if set(negatives) <= set(_NEGATIVE_CODES) else []


def far_codes(parts: Sequence[Floats], span: Span) -> list[str]:
    """The ends of the range that are all nines, and further from the rest than the rest is wide."""
    ends = [end for end in (span.low, span.high) if abs(end) in _NINES]
    if not ends:
        return []
    low = span.low + _NEIGHBOURS if span.low in ends else -np.inf
    high = span.high - _NEIGHBOURS if span.high in ends else np.inf
    rest = merged([span_of(part[(part > low) & (part < high)], 0) for part in parts], 0)
    width = rest.high - rest.low
    return [scalar_text(end) for end in ends if 0 < width < max(end - rest.high, rest.low - end)]


def read_as_missing(column: str, codes: list[str], count: int) -> Notice:
    detail = (
        f"{quoted(column)} has no negative number but {' and '.join(codes)}, so {count:,} of its "
        "cells were read as missing. If they are real values, send the file with `na_values` "
        "listing the cells that do mean missing, such as NA."
    )
    return Notice(code="missing_code", columns=[column], detail=detail)


def read_as_value(column: str, codes: list[str]) -> Notice:
    detail = (
        f"{quoted(column)} has {' and '.join(codes)} far from its other values, and that was read "
        "as a number. If it means missing, send the file with it in `na_values`."
    )
    return Notice(code="possible_missing_code", columns=[column], detail=detail)
