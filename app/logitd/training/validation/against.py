"""An evaluation's comparison of its model with another, on the same rows."""

from dataclasses import dataclass

import numpy as np

from logitd.core.arrays import Floats
from logitd.core.metrics.comparison import Observations, log_loss_difference, roc_auc_difference
from logitd.errors import Refusal
from logitd.model.columns.levels import level_index
from logitd.model.model import Model
from logitd.schemas.reports.statistics import Comparison
from logitd.tables.cells.cells import listed, quoted


@dataclass(frozen=True)
class Rival:
    """The model to compare with, and how the evaluated model's training took its rows."""

    id: str
    model: Model
    frequencies: bool = False
    group_by: str | None = None


def class_order(model: Model, rival: Model) -> list[int]:
    """Where the rival has each of the model's classes."""
    ours, theirs = (level_index(each.classes, model.target.spelling) for each in (model, rival))
    if model.target.name != rival.target.name or ours.keys() != theirs.keys():
        detail = (
            f"This model predicts {_predicts(model)}, and that of `against` predicts "
            f"{_predicts(rival)}. Compare models with the same target and classes."
        )
        raise Refusal("invalid_parameter", detail)
    return [theirs[key] for key in ours]


def compare(rival: Rival, sample: Observations, ours: Floats, theirs: Floats) -> Comparison:
    """`ours` and `theirs` are probabilities, [classes, n], in the same order of classes."""
    loss, better = log_loss_difference(sample, ours, theirs), None
    if loss.ci_low is not None and loss.ci_high is not None:
        # Two fits of one model differ by rounding, and can do so in the same way on every row.
        alike = all(
            np.allclose(*each, rtol=1e-9, atol=0) for each in zip(ours, theirs, strict=True)
        )
        clear = loss.ci_low * loss.ci_high > 0 and not alike
        better = loss.difference < 0 if clear else None
    area = roc_auc_difference(sample, ours, theirs)
    return Comparison(model=rival.id, log_loss=loss, roc_auc=area, better=better)


def _predicts(model: Model) -> str:
    return f"{quoted(model.target.name)} as {listed(model.classes, 5)}"
