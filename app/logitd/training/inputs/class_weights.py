"""`class_weight`: what each class counts for in the fit, and the way back to its true share."""

import numpy as np
from scipy.optimize import minimize

from logitd.core.arrays import Floats, Integers
from logitd.core.families.family import Family
from logitd.schemas.datasets import CellFormat
from logitd.training.inputs.classes import find_class
from logitd.training.inputs.spill import row_chunks


def class_weights(
    given: str | dict[str, float], classes: tuple[str, ...], spelling: CellFormat, totals: Floats
) -> Floats:
    """A factor for each class, given the total weight that each has."""
    if isinstance(given, str):  # "balanced"
        balanced: Floats = totals.mean() / totals
        return balanced
    factors = np.ones(len(classes))
    for label, factor in given.items():
        factors[find_class(label, classes, spelling, "class_weight")] = factor
    return factors


def base_rate_shift(
    family: Family, scores: Floats, labels: Integers, weights: Floats | None, factors: Floats
) -> Floats:
    """What to add to the intercepts so that each class's mean probability is its share of rows."""
    shares = np.full(len(labels), 1 / len(labels)) if weights is None else weights / weights.sum()

    def loss_and_gradient(shift: Floats) -> tuple[float, Floats]:
        total, gradient = 0.0, np.zeros(len(shift))
        for at in row_chunks(scores):
            losses, residuals = family.losses_and_residuals(
                scores[:, at] + shift[:, None], labels[at]
            )
            total += losses @ shares[at]
            gradient += residuals @ shares[at]
        return total, gradient

    # Undoing the factors is exact only where the model is the true one, so it is just the start.
    start = family.intercepts(1 / factors, penalized=True)
    options = {"gtol": 1e-9, "ftol": 0.0, "maxiter": 100}
    shift: Floats = minimize(
        loss_and_gradient, start, jac=True, method="L-BFGS-B", options=options
    ).x
    return shift
