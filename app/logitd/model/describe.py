"""A model in words and tables: its features and its coefficients."""

import math
from typing import Any

import numpy as np

from logitd.core.arrays import Floats, Integers
from logitd.model.encoder import Encoder
from logitd.model.model import Model
from logitd.schemas.models import FeatureInfo


def feature_infos(encoder: Encoder) -> list[FeatureInfo]:
    return [feature.info() for feature in encoder.features]


def coefficient_table(model: Model, limit: int | None = None) -> dict[str, Any]:
    """Shaped as `schemas.models.Coefficients`, but plain: a text model has many thousand terms.

    With a `limit`, each class has its intercept and that many terms, the largest effect first.
    """
    inference, family = model.inference, model.family
    terms = np.array([None, *(term.name for term in model.encoder.regressors)], object)
    estimates = family.reported(np.column_stack([model.intercept, model.coefficients]))
    errors = inference.std_errors
    with np.errstate(all="ignore"):
        z = None if errors is None else estimates / errors
        odds = np.exp(np.column_stack([estimates[:, 0], _contrasts(model)]))
        scales = np.broadcast_to(np.append(np.nan, _ranges(model.encoder)), estimates.shape)
        effects = np.abs(estimates) * scales
    tests = z, inference.p_values, inference.ci_low, inference.ci_high
    figures = estimates, errors, *tests, odds, scales, effects
    reasons = np.full(estimates.shape, None)
    reasons.fill(inference.reason)
    for reason, indices in inference.term_reasons.items():
        reasons.flat[list(indices)] = reason

    items = []
    labels, intercepts = model.score_classes, family.intercept_names(model.classes)
    for row, shown in _shown(model, effects, limit):
        label, terms[0] = labels[min(row, len(labels) - 1)], intercepts[row]
        if label == model.reference_class and len(estimates) > 1:
            continue
        columns = [
            [None] * len(shown) if values is None else _nullable(values[row, shown])
            for values in figures
        ]
        lines = zip(terms[shown], *columns, reasons[row, shown], strict=True)
        items += [
            {
                "class": label,
                "term": term,
                "estimate": estimate,
                "std_error": error,
                "z": z,
                "p_value": p,
                "ci_low": low,
                "ci_high": high,
                "odds_ratio": ratio,
                "scale": scale,
                "effect": effect,
                "reason": reason,
            }
            for term, estimate, error, z, p, low, high, ratio, scale, effect, reason in lines
        ]
    return {"items": items, "method": inference.method, "reason": inference.reason}


def _shown(model: Model, effects: Floats, limit: int | None) -> list[tuple[int, Integers]]:
    """Rows of theta, each with the positions to list. The intercept's is 0."""
    first, rows = 0 if model.fit_intercept else 1, model.family.coefficient_rows
    if limit is None:
        terms = [np.arange(1, 1 + model.encoder.width)] * rows
    else:
        terms = list(1 + np.argsort(-effects[:rows, 1:], kind="stable")[:, :limit])
    if model.family.ordered:  # The cut points come last, as in R.
        return [(0, terms[0]), *((row, np.arange(1)) for row in range(len(effects)))]
    return [(row, np.append(0, own)[first:]) for row, own in enumerate(terms)]


def _ranges(encoder: Encoder) -> Floats:
    """How far each term varies, so that units drop out. A product has its factors' together."""
    variables = encoder.variables
    return encoder.repeat(
        [
            math.prod(f.extent(variables[f.column][f.variable]) for f in term.factors)
            for term in encoder.terms
        ]
    )


def _contrasts(model: Model) -> Floats:
    """The coefficients, with each level's taken against its reference level's."""
    located = zip(model.encoder.terms, model.encoder.spans, strict=True)
    return np.hstack([term.contrasts(model.coefficients[:, span]) for term, span in located])


def _nullable(values: Floats) -> list[float | None]:
    cells = values.astype(object)
    cells[~np.isfinite(values)] = None
    return list(cells)
