"""The order of levels: bands such as <=6, 7-12 and >24 by their bounds, and others naturally."""

import re
from collections.abc import Collection
from functools import lru_cache

from logitd.model.columns.levels import natural_key
from logitd.tables.cells.cells import plain_number

_MOST_BANDS = 1_000
_LONGEST_BAND = 80
_DIGIT = re.compile("[0-9]")

# A dash is a minus sign where no bound stands before it.
_SIGN = r"(?P<minus>(?:^|(?<=[(\[,<>=≤≥–-])|(?<=to)|(?<=than)|(?<=below)|(?<=above)) ?[-−][$€£]?)?"
_SCALE = r" ?(?P<scale>[a-z]*)"
_BOUND = re.compile(
    _SIGN
    + r"(?:(?P<grouped>[1-9][0-9]{0,2}(?:[.,' ][0-9]{3})+)(?![0-9]|[.,][0-9])"
    + r"|(?P<digits>[0-9]*[.,]?[0-9]+))"
    + f"(?={_SCALE})"
)
# In (0,10], as R and pandas write an interval, numbers are plain and the comma parts them.
_INTERVAL = re.compile(r"[(\[](?P<low>[^,;]+)[,;] ?(?P<high>[^,;]+)[)\]]")
_BELOW = re.compile(r"[<≤]|\b(under|below|less|fewer|younger|before|up to|at most|lt|le)(?![a-z])")
_ABOVE = re.compile(
    r"[>≥+]|\b(over|above|more|greater|older|after|plus|at least|up$|gt|ge)(?![a-z])"
)
_THROUGH = re.compile(r"[-–—~_<≤]|\b(to|and|through|bis)\b")
_AMOUNT = re.compile(r"[-−]?[$€£¥]? ?[0-9.]")
# Times are in years.
_SCALES = {"k": 1e3, "m": 1e6, "million": 1e6, "bn": 1e9, "billion": 1e9, "month": 1 / 12}
_SCALES |= {"week": 1 / 52, "day": 1 / 365, "hour": 1 / 8_760, "minute": 1 / 525_600}
_SCALES |= {"mo": _SCALES["month"], "hr": _SCALES["hour"], "min": _SCALES["minute"]}


def in_order(levels: Collection[str]) -> list[str]:
    if len(levels) > _MOST_BANDS:
        return sorted(levels, key=natural_key)
    return list(_few_in_order(frozenset(levels)))


@lru_cache(maxsize=64)  # Each fold asks again, which would be a tenth of a small mixed job.
def _few_in_order(levels: frozenset[str]) -> list[str]:
    ordered = sorted(levels, key=natural_key)
    numbered = {level: level.casefold() for level in ordered if _DIGIT.search(level)}
    places = {level: place for level, text in numbered.items() if (place := _band_place(text))}
    amounts = all(_AMOUNT.match(text) or _INTERVAL.match(text) for text in numbered.values())
    if len(places) < len(numbered) or not (amounts or any(side for _, side in places.values())):
        return ordered
    return sorted(places, key=places.__getitem__) + [x for x in ordered if x not in places]


def _band_place(text: str) -> tuple[float, int] | None:
    """The band's last bound, and whether the band lies below it (-1), at it, or above it (1)."""
    if len(text) > _LONGEST_BAND:
        return None
    if interval := _INTERVAL.fullmatch(text):
        low, high = map(plain_number, interval.groups())
        if high is not None:
            return high, -1
        if low is not None:
            return low, 1
    match list(_BOUND.finditer(text)):
        case [bound]:
            return _value(bound), -1 if _BELOW.search(text) else int(bool(_ABOVE.search(text)))
        case [start, end] if _THROUGH.search(text, start.end(), end.start()):
            # 2024-01 is no band. The scale of 10-20k is for both bounds, and that of 500-1k is not.
            rises = min(_number(start), _value(start)) <= max(_number(end), _value(end))
            return (_value(end), -1) if rises else None
    return None


def _value(bound: re.Match[str]) -> float:
    return _number(bound) * _SCALES.get(bound["scale"].removesuffix("s"), 1)


def _number(bound: re.Match[str]) -> float:
    digits = re.sub(r"\D", "", bound["grouped"]) if bound["grouped"] else bound["digits"]
    return float(digits.replace(",", ".")) * (-1 if bound["minus"] else 1)
