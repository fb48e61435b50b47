"""Warnings about the fit itself. Those about the data come from the diagnostics."""

import numpy as np

from logitd.core.arrays import Floats
from logitd.core.design.blocks import Block
from logitd.schemas.base import Notice
from logitd.schemas.params.values import FIRST_ORDER
from logitd.training.fitting.fit import Fitted
from logitd.training.inputs.spill import row_chunks

# The stops that the caller asked for.
CHOSEN_STOPS = ("stop_loss", "patience")


def fit_notices(fitted: Fitted) -> list[Notice]:
    return [notice for check in (_not_converged, _strong_penalty) if (notice := check(fitted))]


def _not_converged(fitted: Fitted) -> Notice | None:
    solution = fitted.solution
    if solution.converged or solution.separation or solution.stop_reason in CHOSEN_STOPS:
        return None
    remedy = "Raise `max_iter` or `tol`, or leave them out."
    if fitted.params.solver in FIRST_ORDER:
        remedy = "Raise `max_iter`, use `learning_rate: auto`, or use `solver: auto`."
    elif solution.stop_reason != "max_iter":
        remedy = "Look for extreme values in the features, or use a stronger penalty."
    detail = (
        f"The solver stopped short of the optimum ({solution.stop_reason}, at iteration "
        f"{solution.iterations:,}), with gradient norm {solution.gradient_norm:.2g}. {remedy}"
    )
    return Notice(code="not_converged", detail=detail)


def _strong_penalty(fitted: Fitted) -> Notice | None:
    alpha = fitted.params.alpha
    if not isinstance(alpha, float) or not fitted.params.penalized or not _is_flattened(fitted):
        return None
    detail = (
        f"`alpha` {alpha:g} holds the model close to the base rate. It is the strength of the "
        "penalty, and not the step size, which is `learning_rate`. Leave it out, or set it to 'cv'."
    )
    return Notice(code="strong_penalty", detail=detail)


def _is_flattened(fitted: Fitted) -> bool:
    """Whether the scores leave most of their own covariance with the labels in the residuals.

    Without a penalty they would leave none of it, and with an infinite one, all.
    """
    if not fitted.solution.coefficients.any():
        return True
    family, offset = fitted.problem.family, fitted.offset
    weights = np.concatenate(fitted.problem.blocks.map(_weights))
    scores = fitted.scores if offset is None else fitted.scores - offset
    means, explained, left = scores @ weights / weights.sum(), 0.0, 0.0
    for at in row_chunks(scores):
        labels, centred = fitted.labels[at], (scores[:, at] - means[:, None]) * weights[at]
        alike = means[:, None].repeat(len(labels), axis=1)
        explained -= np.vdot(centred, family.residuals(alike, labels))
        left -= np.vdot(centred, family.residuals(fitted.scores[:, at], labels))
    return bool(fitted.solution.converged and left > explained / 2)


def _weights(block: Block) -> Floats:
    return block.weighted(np.ones(block.rows))
