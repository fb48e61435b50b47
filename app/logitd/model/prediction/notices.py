"""What a prediction says when a row lacks a feature, or holds a value that training did not."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from logitd.errors import Refusal
from logitd.model.features.base import Feature, WarningCode
from logitd.model.model import Model
from logitd.model.prediction.answers import Answers
from logitd.schemas.base import suggestion
from logitd.tables.cells.cells import listed, quoted

NAMES_LISTED = 10
# Looking for a misspelling among more names than this would take longer than it is worth.
NAMES_SEARCHED = 1_000


def warning_notice(code: WarningCode, feature: Feature) -> dict[str, Any]:
    name = quoted(feature.spec.name)
    if code == "unseen_level":
        detail = f"Training never saw this level of {name}, so it scores as the column's average."
    elif code == "imputed":
        stand_in = "an empty text" if feature.spec.type == "text" else "the column's average"
        detail = f"Training never saw {name} missing, so it scores as {stand_in}."
    else:  # Its ends are values of the table, which not every caller may read.
        detail = f"{name} is outside the range that training saw."
    return {"code": code, "columns": [feature.spec.name], "detail": detail}


def warned_rows(
    answers: Answers, empty: NDArray[np.bool_] | None = None
) -> dict[tuple[str, str | None], NDArray[np.bool_]]:
    """By each warning's code and column."""
    found: dict[Any, NDArray[np.bool_]] = dict(answers.warnings)
    if empty is not None and empty.any():
        found["empty_row", None] = empty
    if answers.intervals is not None:
        found["no_interval", None] = np.isnan(answers.intervals[0])
    return found


def warning_texts(answers: Answers, empty: NDArray[np.bool_] | None = None) -> pa.Array:
    """For each row, such as `unseen_level: city; imputed: age`; null for a row with none."""
    found = {
        code if name is None else f"{code}: {name}": rows
        for (code, name), rows in warned_rows(answers, empty).items()
    }
    count = len(answers.labels)
    if not found:
        return pa.nulls(count, pa.string())
    rows, which = np.nonzero(np.column_stack(list(found.values())))
    ends = np.searchsorted(rows, np.arange(count + 1)).astype(np.int32)
    clean = pa.array(np.diff(ends) == 0)
    lists = pa.ListArray.from_arrays(ends, pa.array(list(found)).take(which), mask=clean)
    return pc.binary_join(lists, "; ")


def require_features(model: Model, given: Collection[str], row: int | None = None) -> None:
    names = [spec.name for spec in model.specs]
    absent = [name for name in names if name not in given and name not in model.unused]
    if not absent:
        return
    where = "the request" if row is None else f"row {row}"
    detail = f"The model needs {listed(absent, NAMES_LISTED)}, which {where} lacks."
    known = set(names)
    for name in [name for name in given if name not in known][:NAMES_SEARCHED]:
        if hint := suggestion(name, absent[:NAMES_LISTED]):
            detail += f" It has {quoted(name)}.{hint}"
            break
    detail += " Send null or an empty value for one that is missing."
    raise Refusal("missing_feature", detail, row, absent[0])
