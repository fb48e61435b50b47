"""What a check found, and how it names things."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

from logitd.model.terms.term import Regressor
from logitd.tables.cells.cells import quoted

MOST_NAMED = 20


class Finding(NamedTuple):
    status: Literal["passed", "failed", "skipped"]
    detail: str
    columns: list[str]
    figures: dict[str, Any]


def passed(detail: str, **figures: Any) -> Finding:
    return Finding("passed", detail, [], figures)


def skipped(detail: str, **figures: Any) -> Finding:
    return Finding("skipped", detail, [], figures)


def failed(detail: str, columns: Iterable[str], **figures: Any) -> Finding:
    return Finding("failed", detail, list(dict.fromkeys(columns)), figures)


def columns_of(terms: Iterable[Regressor]) -> list[str]:
    return [column for term in terms for column in term.columns]


def listed(names: Sequence[str]) -> str:
    """'a', 'b' and 'c'."""
    words = [quoted(name) for name in names[:MOST_NAMED]]
    if len(names) > MOST_NAMED:
        words.append(f"{len(names) - MOST_NAMED:,} more")
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
