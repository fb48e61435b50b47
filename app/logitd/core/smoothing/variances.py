"""Learn the priors' variances along with the coefficients: an update after each Newton step.

An update needs each run's posterior covariance. The inverse of the run's own block of the Hessian
stands in for that, and also preconditions the step, so no large matrix is ever formed.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from logitd.core.arrays import Flags, Floats
from logitd.core.objective.objective import Objective
from logitd.core.objective.products import HessianOperator
from logitd.core.problem import FitProblem, Point
from logitd.core.smoothing.priors import Prior, penalty_of
from logitd.core.solvers.exact.descent import line_search
from logitd.core.solvers.exact.preconditioners.block_jacobi import BlockJacobi, loss_blocks
from logitd.core.solvers.exact.preconditioners.diagonal import TINY, DiagonalPreconditioner

ACCURACY = 0.05
MOST_PRODUCTS = 8
# After this many steps the rows' curvature has settled, and the loss's blocks are kept.
FRESH_STEPS = 2


@dataclass(frozen=True)
class Learned:
    priors: list[Prior]
    theta: Floats
    """[k, 1 + p], in the user's units: near the optimum under the priors."""
    sizes: Floats
    """For each run, about twice the log-likelihood that would be lost without it."""


def learn_variances(
    problem: FitProblem,
    priors: Sequence[Prior],
    spans: Sequence[slice],
    start: Floats | None,
    updates: int,
) -> Learned:
    """`spans` are as `penalty_of` takes them. Of the problem's penalty, only `alpha` counts."""
    alpha, priors = problem.penalty.alpha, list(priors)
    objective = Objective.of(replace(problem, penalty=penalty_of(priors, spans, alpha)))
    theta = objective.base_rates() if start is None else objective.basis.from_user(start)
    point, unit = objective.evaluate(theta), objective.penalty.unit
    for step in range(updates + 1):
        if step < FRESH_STEPS:
            loss = _LossCurvature.at(objective, point.theta)
        hessian = loss.with_penalty(objective)
        point = line_search(objective, point, _newton_step(objective, point, hessian)) or point
        if step < updates:
            priors = _updated(priors, spans, objective, point.theta, hessian)
            penalty = replace(penalty_of(priors, spans, alpha), unit=unit)
            objective = replace(objective, penalty=penalty)
            point = objective.point(point.theta, point.loss, point.loss_gradient)
    sizes = loss.sizes(objective, point.theta, spans)
    return Learned(priors, objective.basis.to_user(point.theta), sizes)


@dataclass(frozen=True)
class _LossCurvature:
    """The diagonal and the blocks of the Hessian, without the penalty."""

    plain: DiagonalPreconditioner
    blocks: list[Floats]

    @staticmethod
    def at(objective: Objective, theta: Floats) -> "_LossCurvature":
        plain = DiagonalPreconditioner.at(objective, theta)
        diagonal = (plain.diagonal - objective.penalty.diagonal).clip(min=TINY)
        return _LossCurvature(replace(plain, diagonal=diagonal), loss_blocks(objective, theta))

    def with_penalty(self, objective: Objective) -> BlockJacobi:
        plain = replace(self.plain, diagonal=self.plain.diagonal + objective.penalty.diagonal)
        return BlockJacobi.build(objective, plain, self.blocks)

    def sizes(self, objective: Objective, theta: Floats, spans: Sequence[slice]) -> Floats:
        products = theta * self.plain.diagonal
        for (span, _), block in zip(objective.penalty.blocks, self.blocks, strict=True):
            products[:, span] = theta[:, span] @ block
        sizes = [np.vdot(theta[:, span], products[:, span]) for span in spans]
        return np.array(sizes) / objective.penalty.alpha


def _newton_step(objective: Objective, point: Point, blocks: BlockJacobi) -> Floats:
    def precondition(vector: Floats, free: Flags) -> Floats:
        return objective.centre(blocks.solve(objective.centre(vector), free))

    hessian = HessianOperator(objective, point.theta, blocks.diagonal, precondition, ACCURACY)
    hessian.most_products = MOST_PRODUCTS
    return hessian.solve(-point.gradient, objective.free)


def _updated(
    priors: Sequence[Prior],
    spans: Sequence[slice],
    objective: Objective,
    theta: Floats,
    hessian: BlockJacobi,
) -> list[Prior]:
    alpha, unit, result = objective.penalty.alpha, objective.penalty.unit, []
    starts = [span.start for span, _ in hessian.blocks]
    inverses = dict(zip(starts, hessian.inverses(objective.free), strict=True))
    diagonal = hessian.diagonal[: objective.family.coefficient_rows].mean(axis=0)
    copies = objective.family.coefficient_rows - objective.family.shift_invariant
    for prior, span in zip(priors, spans, strict=True):
        # A prior is of `unit * theta`, and stands beside the summed loss.
        scale = alpha * unit[span]
        if prior.shape is None:
            posterior = scale * unit[span] / diagonal[span]
        else:
            posterior = inverses[span.start] * np.outer(scale, unit[span])
        result.append(prior.updated(theta[:, span] * unit[span], posterior, copies))
    return result
