"""Cheap stand-ins for the inverse Hessian, for solvers that cannot afford the real one."""

from dataclasses import dataclass

import numpy as np

from logitd.core.arrays import Flags, Floats, Integers
from logitd.core.design.blocks import Block
from logitd.core.design.column_stats import Survey
from logitd.core.design.columns import spans
from logitd.core.objective.hessian import Factor
from logitd.core.objective.losses import Loss
from logitd.core.objective.objective import Objective

HEAD_DENSE_COLUMNS = 2048
HEAD_COLUMNS = 400
CROSS_ENTRIES = 2**21
TINY = 1e-300


@dataclass(frozen=True)
class Diagonal:
    """The Hessian's diagonal, once each column is centred with the rows' curvature as weights.

    Centring takes out the one large eigenvalue that columns share through the intercept.
    """

    centre: Floats
    diagonal: Floats

    @staticmethod
    def at(objective: Objective, theta: Floats) -> "Diagonal":
        sums, squares = objective.blocks.sum(_curvature_moments, objective.loss, theta)
        return Diagonal.of(objective, sums, squares)

    @staticmethod
    def at_base_rates(objective: Objective) -> "Diagonal":
        """Every row then has the same curvature, so this takes no pass."""
        shares = objective.survey.class_weights[-len(objective.free) :, None] / objective.weight
        variances = objective.weight * np.maximum(shares * (1 - shares), 1e-12)
        mean = np.append(1.0, objective.mean)
        squares = np.append(1.0, objective.survey.mean_square)
        return Diagonal.of(objective, variances * mean, variances * squares)

    @staticmethod
    def of(objective: Objective, sums: Floats, squares: Floats) -> "Diagonal":
        centre = sums / np.maximum(sums[:, :1], TINY) * objective.problem.fit_intercept
        centre[:, 0] = 0.0
        spread = np.maximum(squares - centre * sums, 1e-10 * squares)
        return Diagonal(centre, np.maximum(spread / objective.weight + objective.l2, TINY))

    def solve(self, vector: Floats, free: Flags) -> Floats:
        centred = self.centre * -vector[:, :1]
        centred += vector
        centred *= free
        result = self._solve_centred(centred)
        result *= free
        result[:, 0] -= np.vecdot(self.centre, result)
        return result

    def _solve_centred(self, vector: Floats) -> Floats:
        return vector / self.diagonal


@dataclass(frozen=True)
class ArrowShape:
    """Which columns an `Arrow` treats exactly."""

    head: Integers
    """The dense columns and the smaller coded features."""
    shaft: Integers
    """The levels of the largest coded feature, no two of which share a row."""

    @staticmethod
    def of(found: Survey) -> "ArrowShape":
        features = sorted(
            (np.arange(s.start, s.stop) for s in spans(found.layout.levels, found.dense_width)),
            key=len,
        )
        shaft = features.pop() if features else np.arange(0)
        head = np.arange(found.dense_width if found.dense_width <= HEAD_DENSE_COLUMNS else 0)
        room = CROSS_ENTRIES // max(len(shaft), 1)
        for feature in features:
            if len(head) + len(feature) <= min(HEAD_COLUMNS, room):
                head = np.append(head, feature)
        return ArrowShape(np.sort(head), shaft if len(head) <= room else np.arange(0))


@dataclass(frozen=True)
class _Elimination:
    """Solves [A B; B' D] with D diagonal, by factoring A - B D^-1 B'."""

    factor: Factor
    cross: Floats
    inverse: Floats

    def solve(self, vectors: Floats) -> Floats:
        head, shaft = np.split(vectors, [len(self.cross)], axis=1)
        shaft = shaft * self.inverse
        head = self.factor.solve_each(head - shaft @ self.cross.T)
        return np.concatenate([head, shaft - head @ self.cross * self.inverse], axis=1)


@dataclass(frozen=True)
class Arrow(Diagonal):
    """Each class's own block of the Hessian for the columns of an `ArrowShape`; else the diagonal.

    Shared, it holds one block for all classes, stretched to fit the diagonal of each.
    """

    entries: Integers
    blocks: list[_Elimination]
    stretch: Floats

    @staticmethod
    def build(objective: Objective, theta: Floats, shape: ArrowShape, shared: bool) -> "Arrow":
        plain = Diagonal.at(objective, theta)
        entries = np.concatenate([[0], 1 + shape.head, 1 + shape.shaft])
        head, shaft = np.split(entries, [1 + len(shape.head)])
        blocks = []
        parts = objective.blocks.sum(_arrow_grams, objective.loss, theta, shape, shared)
        free, l2 = np.logical_or.reduce(objective.free), objective.l2 * objective.weight
        for gram, cross in parts:
            inverse = free[shaft] / np.maximum(cross[0] + l2[shaft], TINY)
            gram -= (cross * inverse) @ cross.T
            np.einsum("ii->i", gram)[:] += l2[head] + 1e-10 * plain.diagonal[0, head]
            blocks.append(_Elimination(Factor(gram, free[head], 1e-10), cross, inverse))
        own = plain.diagonal[:, entries]
        stretch = np.sqrt(objective.weight * (own.mean(axis=0) / own if shared else np.ones(1)))
        plain.centre[:, entries] = 0.0
        return Arrow(plain.centre, plain.diagonal, entries, blocks, stretch)

    def _solve_centred(self, vector: Floats) -> Floats:
        result = vector / self.diagonal
        parts = np.split(vector[:, self.entries] * self.stretch, len(self.blocks))
        solved = [block.solve(part) for block, part in zip(self.blocks, parts, strict=True)]
        result[:, self.entries] = np.concatenate(solved) * self.stretch
        return result


def _curvature_moments(block: Block, loss: Loss, theta: Floats) -> tuple[Floats, Floats]:
    variances = block.weighted(loss.variances(block.scores(theta)))
    return block.matrix.moments(variances)


def _arrow_grams(
    block: Block, loss: Loss, theta: Floats, shape: ArrowShape, shared: bool
) -> tuple[tuple[Floats, Floats], ...]:
    variances = block.weighted(loss.variances(block.scores(theta)))
    head, shaft = block.matrix.select(shape.head), block.matrix.select(shape.shaft)
    rows = variances.mean(axis=0, keepdims=True) if shared else variances
    return tuple((head.gram(weights), head.cross(weights, shaft)) for weights in rows)
