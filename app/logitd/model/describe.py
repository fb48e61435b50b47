"""A model in words and tables: its features and its coefficients."""

import math
from typing import Any

import numpy as np

from logitd.core.arrays import Floats
from logitd.model.encoder import Encoder
from logitd.model.model import Model
from logitd.schemas.models import FeatureInfo

INTERCEPT = "(Intercept)"


def feature_infos(encoder: Encoder) -> list[FeatureInfo]:
    return [feature.info() for feature in encoder.features]


def coefficient_table(model: Model) -> dict[str, Any]:
    """Shaped as `schemas.models.Coefficients`, but plain: a text model has many thousand terms."""
    inference = model.inference
    terms = [INTERCEPT, *(term.name for term in model.encoder.terms)]
    estimates = np.column_stack([model.intercept, model.coefficients])
    with np.errstate(all="ignore"):
        figures = {
            "estimate": estimates,
            "std_error": inference.std_errors,
            "z": None if inference.std_errors is None else estimates / inference.std_errors,
            "p_value": inference.p_values,
            "ci_low": inference.ci_low,
            "ci_high": inference.ci_high,
            "odds_ratio": np.exp(np.column_stack([model.intercept, _contrasts(model)])),
        }
    reasons = [inference.reason] * estimates.size
    for reason, indices in inference.term_reasons.items():
        for index in indices:
            reasons[index] = reason

    items = []
    fields = ("class", "term", *figures, "reason")
    for row, label in enumerate(model.classes[-len(estimates) :]):
        if label == model.reference_class and len(estimates) > 1:
            continue
        columns = [
            [None] * len(terms) if values is None else _nullable(values[row])
            for values in figures.values()
        ]
        why = reasons[row * len(terms) : (row + 1) * len(terms)]
        lines = list(zip([label] * len(terms), terms, *columns, why, strict=True))
        shown = lines if model.fit_intercept else lines[1:]
        items += [dict(zip(fields, line, strict=True)) for line in shown]
    return {"items": items, "method": inference.method, "reason": inference.reason}


def _contrasts(model: Model) -> Floats:
    """The coefficients, with each level's taken against its reference level's."""
    contrasts = model.coefficients.copy()
    for feature, span in zip(model.encoder.features, model.encoder.spans, strict=True):
        contrasts[:, span] = feature.contrasts(model.coefficients[:, span])
    return contrasts


def _nullable(values: Floats) -> list[float | None]:
    return [value if math.isfinite(value) else None for value in values.tolist()]
