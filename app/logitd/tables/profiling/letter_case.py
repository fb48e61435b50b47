"""Whether the case of letters tells levels apart, as in AA and Aa, or is careless, as in YES."""

import re

from logitd.tables.cells.cells import FALSE_WORDS, TRUE_WORDS

Variants = list[tuple[str, int]]
"""Cells that differ only in case, with their counts, commonest first."""

_ALLELES = re.compile(r"(?:([a-z])(?:[/|]?\1)+[ ,;]?){1,20}", re.IGNORECASE)
_LONGEST_GENOTYPE = 24
_LONGEST_SYMBOL = 3
_SHORT_WORDS = TRUE_WORDS | FALSE_WORDS | {"ok"}


def case_matters(groups: list[Variants]) -> bool:
    return bool(groups) and sum(map(_is_deliberate, groups)) >= len(groups) / 2


def doubtful_case(groups: list[Variants], longest: int) -> Variants | None:
    """Two symbols such as Co and CO, in a column of symbols that is otherwise written with care."""
    doubtful = (
        0 < len(groups) <= 2 and longest <= _LONGEST_SYMBOL and all(map(_are_symbols, groups))
    )
    return groups[0] if doubtful else None


def _is_deliberate(variants: Variants) -> bool:
    """A genotype has one letter in both cases. Of aB3x and Ab3X, neither is the other retyped."""
    mixed = [cell for cell, _ in variants if _is_mixed(cell)]
    irregular = [cell for cell in mixed if cell not in (cell.title(), cell.capitalize())]
    return len(irregular) > 1 or any(
        len(cell) <= _LONGEST_GENOTYPE and _ALLELES.fullmatch(cell) for cell in mixed
    )


def _are_symbols(variants: Variants) -> bool:
    (first, most), (second, fewer), *others = variants
    short = len(first) == 2 and first.lower() not in _SHORT_WORDS
    common = fewer >= max(2, most / 10)
    # Ny beside both NY and ny is careless, and so is us beside US.
    telling = _is_mixed(first) or _is_mixed(second) or _ALLELES.fullmatch(first)
    return short and common and (len(others) > 1 or (not others and bool(telling)))


def _is_mixed(cell: str) -> bool:
    return cell not in (cell.lower(), cell.upper())
