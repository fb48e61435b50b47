"""The defaults that depend on the table, and the parameters as they turned out."""

from typing import Any

from logitd.core.problem import Solution
from logitd.model.columns.frame import has_text
from logitd.model.features.categorical import Categorical
from logitd.model.model import Model
from logitd.schemas.params import TrainParams
from logitd.training.inputs.outcomes import Outcomes
from logitd.training.inputs.request import Roles

KFOLD_ROWS = 5_000


def with_defaults(params: TrainParams, roles: Roles, outcomes: Outcomes) -> TrainParams:
    tunes = params.alpha is None and params.penalized and has_text(roles.features)
    alpha = "cv" if tunes and not params.smooths else params.alpha
    validation = params.validation
    if validation is None:
        is_small = outcomes.rows_of_table(outcomes.used) < KFOLD_ROWS and params.order_by is None
        # `folds` would otherwise go unused.
        wants_folds = "folds" in params.model_fields_set and alpha != "cv"
        validation = "kfold" if is_small or wants_folds else "holdout"
    defaults = {"alpha": alpha, "validation": validation, "missing": params.missing_rule}
    if params.trials:  # Its rows are weighted by their counts.
        defaults["weight_kind"] = "frequency"
    return params.model_copy(update=defaults)


def resolved(params: TrainParams, model: Model, alpha: float, solution: Solution) -> dict[str, Any]:
    """Every parameter's value, in a form that can be posted again."""
    specs = model.encoder.specs
    values = params.model_dump(mode="json", include=set(TrainParams.model_fields)) | {
        "features": [spec.name for spec in specs],
        "types": params.types | {spec.name: spec.type for spec in specs},
        "positive_class": model.positive_class,
        "reference_class": model.classes[0] if model.positive_class else model.reference_class,
        "reference_levels": {
            feature.spec.name: feature.reference_level
            for feature in model.encoder.features
            if isinstance(feature, Categorical)
        },
        "threshold": model.threshold,
        "alpha": alpha,
        "max_iter": solution.max_iter,
        "tol": solution.tol,
        "learning_rate": solution.learning_rate,
        "schedule": solution.schedule,
    }
    return values | dict.fromkeys(params.ignored())
