"""Proof that an unpenalized likelihood has no maximum.

The data is separated if some direction raises a row's margin over another class and lowers none.
Late Newton steps point along such a direction, but so do those that crawl past one far-out cell.
The difference is in the rows that stay put: only under separation do they leave it undetermined.
"""

import numpy as np

from logitd.core.arrays import Flags, Floats
from logitd.core.design.blocks import Block, Largest
from logitd.core.families.family import Family
from logitd.core.inference.dependence import null_vectors
from logitd.core.objective.hessian import LARGEST_HESSIAN
from logitd.core.objective.objective import Objective, margin_moves
from logitd.core.problem import Separation

# A margin is on its way to infinity if it is above the first and a Newton step moves it by more
# than the second.
WIDE_MARGIN = 7.0
MOVING = 0.01
LOST_MARGIN = 15.0


def find_separation(objective: Objective, theta: Floats, step: Floats) -> Separation | None:
    """`step` is the Newton step at theta, where the loss has all but stopped falling."""
    if theta.size > LARGEST_HESSIAN:
        return _from_step_alone(objective, step)
    # A wide margin that the step lowers may be bound for infinity too, or for a finite optimum.
    for either_way in (True, False):
        gram = objective.blocks.sum(_finite_gram, objective.family, theta, step, either_way)
        vectors = null_vectors(gram, objective.free)
        if not len(vectors):
            return None
        # Each vector ends in an entry that no other has: those entries are a point's coordinates.
        last = vectors.shape[1] - 1 - (vectors[:, ::-1] != 0).argmax(axis=1)
        for candidate in (step, theta):
            direction = (candidate.take(last) / vectors[np.arange(len(last)), last]) @ vectors
            if _lowers_no_margin(objective, direction.reshape(theta.shape), 1e-5):
                return _separation(objective, np.abs(vectors).sum(axis=0).reshape(theta.shape) > 0)
    return None


def may_hide_separation(objective: Objective, theta: Floats) -> bool:
    """Whether some estimate rests only on probabilities that are 0 or 1 within rounding.

    Steps say nothing there, so a fit that was started or thrown that far can seem to converge.
    """
    if theta.size > LARGEST_HESSIAN:
        return False
    if objective.blocks.sum(_widest_margin, objective.family, theta).value < LOST_MARGIN:
        return False
    gram = objective.blocks.sum(_finite_gram, objective.family, theta, None, True)
    return len(null_vectors(gram, objective.free)) > 0


def diverging_margins(objective: Objective, theta: Floats, step: Floats) -> int:
    """How many pairs of a row and another class the step is driving apart."""
    return objective.blocks.sum(_count_diverging, objective.family, theta, step)


def _from_step_alone(objective: Objective, step: Floats) -> Separation | None:
    """Without a Gram matrix: a far-out cell moves its own row, but hardly its whole column."""
    size = np.ones(step.shape[1])
    dense = objective.stats.dense_width
    size[1 : 1 + dense] = objective.stats.deviation[:dense]
    moving = np.abs(step) * size > 0.1
    if moving[:, 1:].any() and _lowers_no_margin(objective, step, 0.01):
        return _separation(objective, moving)
    return None


def _separation(objective: Objective, unbounded: Flags) -> Separation:
    unbounded[:, 0] |= (unbounded[:, 1:] & (objective.basis.shift != 0)).any(axis=1)
    return Separation(tuple(np.flatnonzero(unbounded[:, 1:].any(axis=0)).tolist()), unbounded)


def _lowers_no_margin(objective: Objective, direction: Floats, slack: float) -> bool:
    fall, rise = objective.blocks.sum(_extreme_moves, objective.family, direction).value
    return bool(rise > 0 and fall <= slack * min(rise, 100.0))


def _extreme_moves(block: Block, family: Family, direction: Floats) -> Largest:
    moves = margin_moves(block, family, direction)
    return Largest(np.array([-moves.min(), moves.max()]))


def _widest_margin(block: Block, family: Family, theta: Floats) -> Largest:
    return Largest(family.margins(block.scores(theta), block.labels).max())


def _diverging(
    block: Block, family: Family, theta: Floats, step: Floats | None, either_way: bool = True
) -> Flags:
    """For each margin. With no step to go by, the margins that are lost in rounding."""
    margins = family.margins(block.scores(theta), block.labels)
    if step is None:
        return margins > LOST_MARGIN
    moves = margin_moves(block, family, step)
    return (margins > WIDE_MARGIN) & ((np.abs(moves) if either_way else moves) > MOVING)


def _count_diverging(block: Block, family: Family, theta: Floats, step: Floats) -> int:
    return int(_diverging(block, family, theta, step).sum())


def _finite_gram(
    block: Block, family: Family, theta: Floats, step: Floats | None, either_way: bool
) -> Floats:
    finite = ~_diverging(block, family, theta, step, either_way)
    if block.weights is not None:
        finite &= block.weights > 0
    return family.margin_gram(block.matrix, finite, block.labels)
