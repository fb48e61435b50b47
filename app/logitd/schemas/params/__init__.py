"""The parameters of training, checked against one another."""

from collections.abc import Callable
from typing import Any, Self

from pydantic import ValidationError, ValidationInfo, field_validator, model_validator

from logitd.schemas.params.fields import ParamFields
from logitd.schemas.params.formula import Formula
from logitd.schemas.params.values import FIRST_ORDER, LARGEST

# The solvers that read each control. Any other solver refuses it.
SOLVER_CONTROLS: dict[str, tuple[str, ...]] = {
    "learning_rate": FIRST_ORDER,
    "schedule": FIRST_ORDER,
    "stop_loss": FIRST_ORDER,
    "patience": FIRST_ORDER,
    "batch_size": tuple(solver for solver in FIRST_ORDER if solver != "gd"),
    "momentum": ("momentum", "nesterov"),
    "decay": ("rmsprop",),
    "beta1": ("adam",),
    "beta2": ("adam",),
    "epsilon": ("rmsprop", "adam"),
}
# An example says more about these than their schemas do.
_SHAPES = {
    "transforms": 'one transform, or one for each column, as in {"a": "log", "b": {"spline": 3}}',
    "interactions": 'lists of two or three features, as in [["a", "b"]], or "auto"',
}


def _numbers(value: object) -> list[float]:
    if isinstance(value, list | dict):
        items = value.values() if isinstance(value, dict) else value
        return [number for item in items for number in _numbers(item)]
    return [value] if isinstance(value, float) else []


class TrainParams(ParamFields):
    """A null is the same as leaving the parameter out."""

    def ignored(self) -> dict[str, str]:
        """The parameters that the other choices leave unused, each with the reason."""
        reasons = {
            control: f"solver '{self.solver}' does not use it; it is for {', '.join(solvers)}"
            for control, solvers in SOLVER_CONTROLS.items()
            if self.solver not in solvers
        }
        if self.penalty != "elasticnet":
            reasons["l1_ratio"] = "only penalty 'elasticnet' uses it"
        if self.penalty in ("none", "firth"):
            reasons["alpha"] = f"penalty '{self.penalty}' has no strength"
        if self.smooths:
            learned = "with `smooth`, each term's penalty and start are learned"
            reasons |= dict.fromkeys(("alpha", "standardize", "initial_weights"), learned)
        if self.weights is None:
            reasons["weight_kind"] = "it needs `weights`"
        if self.ordinal:
            reasons["reference_class"] = "`ordinal` compares the classes above and below each cut"
        return reasons

    @field_validator("initial_weights", "class_weight")
    @classmethod
    def _check_sizes(cls, given: Any) -> Any:
        if any(abs(number) > LARGEST for number in _numbers(given)):
            raise ValueError(f"no number's size may be over {LARGEST:g}")
        return given

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {k: v for k, v in given.items() if v is not None or k not in cls.model_fields}

    @field_validator(*_SHAPES, mode="wrap")
    @classmethod
    def _check_shape(cls, given: Any, check: Callable[[Any], Any], info: ValidationInfo) -> Any:
        try:
            return check(given)
        except ValidationError:
            raise ValueError(f"it takes {_SHAPES[str(info.field_name)]}") from None

    @field_validator("interactions")
    @classmethod
    def _check_interactions(cls, given: Any) -> Any:
        if isinstance(given, list) and any(len(set(names)) < len(names) for names in given):
            raise ValueError("one names a feature twice. For powers, use `degree` or a spline")
        return given

    @model_validator(mode="after")
    def _apply_formula(self) -> Self:
        """Its target, types and intercept become those fields, which still count as not sent."""
        if self.formula is None:
            return self
        if self.transforms or self.named_interactions:
            raise ValueError("With a `formula`, write transforms and interactions in it.")
        formula = Formula(self.formula)
        stated = {"target": formula.target, "fit_intercept": formula.intercept}
        for name, value in stated.items():
            if value is not None:
                if name in self.model_fields_set and getattr(self, name) != value:
                    raise ValueError(f"`{name}` contradicts `formula`. Leave it out.")
                object.__setattr__(self, name, value)
        categorical = dict.fromkeys(formula.categorical, "categorical")
        object.__setattr__(self, "types", self.types | categorical)
        return self

    @model_validator(mode="after")
    def _check_target_kind(self) -> Self:
        with_ordinal = {
            "`trials`, which has two outcomes": self.trials is not None,
            "`class_weight`, since its classes share their coefficients": self.class_weight,
            "a fit with no intercept, since its cut points are intercepts": not self.fit_intercept,
            "numbers in `initial_weights`, but only a model": type(self.initial_weights) is list,
            f"solver '{self.solver}', whose steps can cross cut points": self.solver in FIRST_ORDER,
        }
        if self.ordinal and (other := next(filter(with_ordinal.get, with_ordinal), None)):
            raise ValueError(f"`ordinal` cannot take {other}. Leave one of the two out.")
        if self.trials is not None and self.weights is not None:
            raise ValueError("`trials` already says how much each row counts. Leave `weights` out.")
        named = self.positive_class or "success", self.reference_class or "failure"
        if self.trials is not None and named != ("success", "failure"):
            raise ValueError("With `trials`, the positive class is 'success'. Name no class.")
        return self

    @model_validator(mode="after")
    def _check_combinations(self) -> Self:
        for name, reason in self.ignored().items():
            if name in self.model_fields_set:
                raise ValueError(f"`{name}` would be ignored: {reason}. Leave it out.")
        if self.penalty == "firth" and self.solver not in ("auto", "newton"):
            raise ValueError("Penalty 'firth' needs solver 'auto' or 'newton'.")
        if self.penalty in ("l1", "elasticnet") and self.solver == "lbfgs":
            raise ValueError(f"Solver 'lbfgs' cannot fit '{self.penalty}'. Use 'auto' or 'newton'.")
        if self.smooths and self.penalty != "l2":
            raise ValueError(
                f"Penalty '{self.penalty}' cannot fit `smooth`, which has a penalty of its own. "
                'Leave `penalty` out, or use a spline, as in {"spline": 3}.'
            )
        if self.smooths and self.solver in FIRST_ORDER:
            raise ValueError(f"Solver '{self.solver}' cannot fit `smooth`. Use 'auto'.")
        if self.monotone and self.penalty == "firth":
            raise ValueError("Penalty 'firth' cannot keep to `monotone`. Use another.")
        if self.monotone and self.solver not in ("auto", "newton"):
            raise ValueError(f"Solver '{self.solver}' cannot keep to `monotone`. Use 'auto'.")
        for name in ("offset", "interactions", "ordinal") if self.scorecard else ():
            if getattr(self, name):
                raise ValueError(f"A `scorecard` has no place for `{name}`. Leave one out.")
        if self.validation == "none" and not isinstance(self.threshold, float):
            raise ValueError("A `threshold` rule is tuned on held-out rows. Turn `validation` on.")
        if self.validation == "none" and self.patience is not None:
            raise ValueError("`patience` watches the loss on held-out rows. Turn `validation` on.")
        return self
