"""Which row of a grid names its columns, and clear names for them."""

import re
from collections.abc import Sequence
from itertools import pairwise, takewhile
from statistics import median_high, mode

from logitd.errors import Refusal
from logitd.schemas.datasets import ReadOptions
from logitd.tables.cells.cells import quoted, trimmed
from logitd.tables.formats.file import unreadable
from logitd.tables.formats.forms import GAP, NUMBER, are_numbers, are_repeated, form_of

SAMPLE_ROWS = 60
UNNAMED = "unnamed"

Row = Sequence[str]


def find_header(rows: Sequence[Row], options: ReadOptions) -> int:
    """The header's number among the first rows, from 1; or 0 for none."""
    skipped = set(options.skip_rows or ())
    rows = [[] if number in skipped else row for number, row in enumerate(rows, 1)]
    if (header_row := options.header_row) is not None:
        if header_row > len(rows) or (header_row and not _filled(rows[header_row - 1])):
            raise unreadable(f"Row {header_row} holds no column names. Correct `header_row`.")
        return header_row
    filled = {number: count for number, row in enumerate(rows, 1) if (count := _filled(row))}
    if not filled:
        raise unreadable("The file has no header: its first rows are empty. Set `header_row`.")
    usual = median_high(list(filled.values())[len(filled) // 2 :])
    numbers = list(filled)
    widths = [len(rows[at - 1]) for at in numbers if not rows[at - 1][0].lstrip().startswith("#")]
    width = mode(widths or [len(rows[numbers[-1] - 1])])
    for place, number in enumerate(numbers):
        row, below = rows[number - 1], [rows[later - 1] for later in numbers[place + 1 :]]
        if not _is_title(row, below[:12], usual, width):
            if cell := _number_for_name(row, below[:12]) or _level_for_name(row, below):
                detail = (
                    f"Row {number} holds values such as {quoted(cell)} where column names belong. "
                    f"Set `header_row` to 0 if the file has no header, or to {number} if these are "
                    "the names."
                )
                raise Refusal("ambiguous_file", detail)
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
    return sum(map(bool, map(str.strip, row)))


def _is_number(cell: str) -> bool:
    return form_of(cell) == NUMBER


def _is_title(row: Row, below: Sequence[Row], usual: int, width: int) -> bool:
    if row[0].lstrip().startswith("#") and len(row) != width:
        return True
    if not below or _filled(row) >= max(usual, _filled(below[0])):
        return False
    # A survey names each question once, over a fuller row of its answers that has none for the id.
    if _filled(below[0]) > _filled(row) and row[0].strip() and row[-1].strip() and not below[0][0]:
        return False
    follows_index = not row[0].strip() and _filled(row) == len(row) - 1
    if _filled(row) <= usual / 2 and not follows_index:
        return True
    # Group names, or a title with commas: a fuller row of words comes before the numbers do. A row
    # that names a column which those do not is the header, over units or questions.
    worded = list(takewhile(lambda later: not any(map(_is_value, later)), below))
    if len(worded) == len(below):
        return False
    return any(_filled(later) > _filled(row) and _covers(later, row) for later in worded)


def _is_value(cell: str) -> bool:
    return bool(cell.strip()) and form_of(cell) in (GAP, NUMBER)


def _covers(row: Row, other: Row) -> bool:
    return all(cell.strip() for cell, its in zip(row, other, strict=False) if its.strip())


def _number_for_name(row: Row, below: Sequence[Row]) -> str | None:
    """Taking the first row of a file without a header for its names would lose that row."""
    if not any(map(_is_number, row)) or not below:
        return None
    over_numbers = [
        cell.strip()
        for place, cell in enumerate(row)
        if cell.strip() and all(place < len(later) and _is_number(later[place]) for later in below)
    ]
    if not over_numbers or not all(map(_is_number, over_numbers)):
        return None
    # pandas names columns 0, 1, 2, and years rise likewise.
    if all(name.isdecimal() for name in over_numbers) and (
        len(over_numbers) > 1 or over_numbers == ["0"]
    ):
        steps = {int(later) - int(earlier) for earlier, later in pairwise(over_numbers)}
        if steps <= {1} or (len(over_numbers) > 3 and min(steps) > 0):
            return None
    return over_numbers[0]


def _level_for_name(row: Row, below: Sequence[Row]) -> str | None:
    """A word of the row, if most of its words recur in their columns and none heads numbers."""
    others = [later for later in below if later != row and len(later) == len(row)]
    known, new = [], 0
    for place, cell in enumerate(row):
        if (form := form_of(cell)) and form != NUMBER:
            if are_numbers([form_of(later[place]) for later in others[:8]]):
                return None
            # A few copies of the whole row are the headers of files that were joined.
            if below.count(row) > max(len(below) / 4, 2):
                return cell
            forms = [form_of(later[place]) for later in others]
            # Names such as x1 and x2 may head codes such as x7. A date heads no dates.
            is_known = any(later[place] == cell for later in others) or (
                form in forms and not form.strip(NUMBER).isalpha()
            )
            known += [cell] if is_known else []
            new += not is_known and are_repeated(forms)
    return known[0] if len(known) > new else None
