"""What a check found."""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from logitd.model.terms.term import Regressor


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
