"""Which row of a grid names its columns, and clear names for them."""

import re
from collections.abc import Sequence
from itertools import pairwise
from statistics import median_high

from logitd.errors import Refusal
from logitd.tables.cells.cells import MISSING_NUMBERS, quoted, trimmed
from logitd.tables.cells.numerals import parse_numeral
from logitd.tables.formats.file import unreadable

SAMPLE_ROWS = 60
UNNAMED = "unnamed"

Row = Sequence[str]


def find_header(rows: Sequence[Row], header_row: int | None) -> int:
    """The header's number among the first rows, from 1; or 0 for none."""
    if header_row is not None:
        if header_row > len(rows) or (header_row and not _filled(rows[header_row - 1])):
            raise unreadable(f"Row {header_row} holds no column names. Correct `header_row`.")
        return header_row
    filled = {number: count for number, row in enumerate(rows, 1) if (count := _filled(row))}
    if not filled:
        raise unreadable("The file has no header: its first rows are empty. Set `header_row`.")
    usual = median_high(list(filled.values())[len(filled) // 2 :])
    numbers = list(filled)
    for place, number in enumerate(numbers):
        row, below = rows[number - 1], [rows[later - 1] for later in numbers[place + 1 :][:12]]
        if not _is_title(row, below, usual):
            _check_is_no_data(row, below, number)
            return number
    return numbers[-1]


def column_names(header: Row | None, width: int) -> list[str]:
    if header is None:
        return [f"x{index}" for index in range(width)]
    return unique_names([" ".join(trimmed(name).replace("\0", "").splitlines()) for name in header])


def unique_names(given: Row) -> list[str]:
    """An empty name becomes `unnamed_3` in the third column, and a second `age` becomes `age_2`."""
    taken, repeats, names = set(given), dict[str, int](), []
    for place, name in enumerate(given, 1):
        unique = stem = name or f"{UNNAMED}_{place}"
        if stem in repeats or (not name and stem in taken):
            while unique in taken:
                repeats[stem] = repeats.get(stem, 1) + 1
                unique = f"{stem}_{repeats[stem]}"
        repeats.setdefault(stem, 1)
        taken.add(unique)
        names.append(unique)
    return names


def name_words(name: str) -> str:
    """`signupDate` and `SIGNUP_DATE` are both `signup date`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:200])
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


def _filled(row: Row) -> int:
    return sum(1 for cell in row if cell.strip())


def _is_number(cell: str) -> bool:
    numeral = parse_numeral(cell.strip())
    return numeral is not None and numeral.unit is None


def _is_title(row: Row, below: Sequence[Row], usual: int) -> bool:
    if below and row[0].lstrip().startswith("#") and len(row) != len(below[-1]):
        return True
    if not below or _filled(row) >= max(usual, _filled(below[0])):
        return False
    follows_index = not row[0].strip() and _filled(row) == len(row) - 1
    if _filled(row) <= usual / 2 and not follows_index:
        return True
    # A row of group names, or a title with commas: the next row has words where numbers belong.
    next_has_values = any(_is_number(c) or c.strip().lower() in MISSING_NUMBERS for c in below[0])
    return not next_has_values and len(below) > 1 and any(map(_is_number, below[1]))


def _check_is_no_data(row: Row, below: Sequence[Row], number: int) -> None:
    """Taking the first row of a file without a header for its names would lose that row."""
    if not any(map(_is_number, row)) or not below:
        return
    over_numbers = [
        cell.strip()
        for place, cell in enumerate(row)
        if cell.strip() and all(place < len(later) and _is_number(later[place]) for later in below)
    ]
    if not over_numbers or not all(map(_is_number, over_numbers)):
        return
    # pandas names columns 0, 1, 2, and years rise likewise.
    if all(name.isdecimal() for name in over_numbers) and (
        len(over_numbers) > 1 or over_numbers == ["0"]
    ):
        steps = {int(later) - int(earlier) for earlier, later in pairwise(over_numbers)}
        if steps <= {1} or (len(over_numbers) > 3 and min(steps) > 0):
            return
    detail = (
        f"Row {number} holds numbers such as {quoted(over_numbers[0])} where column names belong. "
        f"Set `header_row` to 0 if the file has no header, or to {number} if these are the names."
    )
    raise Refusal("ambiguous_file", detail)
