"""What a prediction says when a row lacks a feature, or holds a value that training did not."""

from collections.abc import Collection, Sequence
from typing import Any

from logitd.errors import Refusal
from logitd.model.columns.frame import ColumnSpec
from logitd.model.features.base import Feature, WarningCode
from logitd.schemas.base import suggestion
from logitd.tables.cells.cells import quoted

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
    else:
        info = feature.info()
        detail = f"{name} is outside training's range, {info.min} to {info.max}."
    return {"code": code, "columns": [feature.spec.name], "detail": detail}


def require_features(
    specs: Sequence[ColumnSpec], given: Collection[str], row: int | None = None
) -> None:
    absent = [spec.name for spec in specs if spec.name not in given]
    if not absent:
        return
    names = ", ".join(map(quoted, absent[:NAMES_LISTED]))
    if len(absent) > NAMES_LISTED:
        names += f" and {len(absent) - NAMES_LISTED:,} more"
    detail = (
        f"The model needs {names}, which {'the request' if row is None else f'row {row}'} lacks."
    )
    known = {spec.name for spec in specs}
    for name in [name for name in given if name not in known][:NAMES_SEARCHED]:
        if hint := suggestion(name, absent[:NAMES_LISTED]):
            detail += f" It has {quoted(name)}.{hint}"
            break
    detail += " Send null or an empty value for one that is missing."
    raise Refusal("missing_feature", detail, row, absent[0])
