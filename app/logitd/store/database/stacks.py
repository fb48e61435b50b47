"""How the row of a job or a model names its datasets: one in `dataset`, several in `stacked`."""

from collections.abc import Sequence


def as_columns(ids: Sequence[str]) -> dict[str, str | None]:
    if len(ids) == 1:
        return {"dataset": ids[0], "stacked": None}
    return {"dataset": None, "stacked": " ".join(ids) or None}


def as_ids(dataset: str | None, stacked: str | None) -> list[str]:
    return (dataset or stacked or "").split()
