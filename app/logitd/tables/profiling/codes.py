"""Cells that look like numbers and are levels: 007.1, 3.10 beside 3.1, and the choices 1,2."""

import re
from collections.abc import Sequence
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from logitd.tables.profiling.counts import Shape

Lists = Literal["proven", "likely", "possible"]

PADDED = re.compile(r"0[0-9]")
_UNSIGNED = re.compile(r"(?P<whole>[0-9]+)(?:\.(?P<fraction>[0-9]+))?")
_OPTION = "(?:0|[1-9][0-9]?)"
# Options of three digits stand only beside each other, or 1,200 would be a list.
_OPTIONS = re.compile(rf"{_OPTION}(?:, ?{_OPTION})+|[1-9][0-9]{{2}}(?:, ?[1-9][0-9]{{2}})+")
_DIGITS_AND_COMMAS = re.compile(r"[0-9, ]+")
_HALVES_AND_QUARTERS = {5, 25, 75}


def are_zero_padded(shapes: Sequence[Shape]) -> bool:
    """Whether decimals are padded as codes are. Padded amounts have fixed decimals, and vary."""
    matches = [match for shape in shapes if (match := _UNSIGNED.fullmatch(shape.example))]
    wholes = [match["whole"] for match in matches]
    width = max((len(whole) for whole in wholes if whole[0] == "0"), default=0)
    if len(matches) < len(shapes) or width < 2:
        return False
    rows = sum(shape.rows for shape in shapes)
    repeated = sum(shape.cells for shape in shapes) <= rows / 2
    if min(map(len, wholes)) < width:  # A few such cells are slips of the hand.
        return repeated and sum(s.rows for s in shapes if PADDED.match(s.example)) >= rows / 10
    return repeated or len({len(match["fraction"] or "") for match in matches}) > 1


def differ_by_trailing_zeros(cells: pa.Array) -> bool:
    """Whether two of these distinct cells are as 3.1 and 3.10. 1 and 1.0 do not count."""
    short = pc.ascii_rtrim(cells.filter(pc.ends_with(cells, "0")), "0")
    return any(
        "." in cell and _UNSIGNED.fullmatch(cell)
        for cell in cells.filter(pc.is_in(cells, short)).to_pylist()
    )


def options_of(cell: str) -> list[int]:
    """Empty unless the cell can be a list, which names no option twice, as 2,2 would."""
    options = list(map(int, cell.split(","))) if _OPTIONS.fullmatch(cell) else []
    return options if len(set(options)) == len(options) else []


def as_lists(cells: Sequence[str], rows: int) -> Lists | None:
    """Whether the commas in these distinct cells separate the options of a multiple choice.

    Unlike the digits of a fraction, the later options of a list also come first or alone.
    """
    numerals = list(filter(_DIGITS_AND_COMMAS.fullmatch, cells))
    written = [cell for cell in numerals if "," in cell]
    if not written or not all(map(options_of, written)):
        return None
    lists = list(map(options_of, written))
    if any(" " in cell or (cell.count(",") > 1 and cell.index(",") < 3) for cell in written):
        return "proven"
    alone = {int(cell) for cell in numerals if cell.isdigit() and len(cell) <= 3}
    first, later = {options[0] for options in lists}, {options[-1] for options in lists}
    # In rising order, the last option never comes first.
    known = alone | first | {max(alone | first) + 1}
    fractions = first == {0} or 0 in later or later <= _HALVES_AND_QUARTERS
    if fractions:
        return None
    rising, repeated = all(options == sorted(options) for options in lists), rows >= 2 * len(cells)
    if len(later & known) <= len(later) / 2:
        return "possible" if rising and repeated and len(first) > 1 else None
    return "likely" if bool(alone) + rising + repeated >= 2 else None
