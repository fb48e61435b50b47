"""The preconditioner for a penalty with blocks: the Hessian's own blocks, in the same places."""

from dataclasses import dataclass, field

import numpy as np
from scipy.linalg import lapack

from logitd.core.arrays import Flags, Floats
from logitd.core.design.diagonal_blocks import centred_grams
from logitd.core.objective.objective import Objective
from logitd.core.objective.sampling import uniform_sample
from logitd.core.solvers.exact.preconditioners.diagonal import DiagonalPreconditioner, row_variances

MOST_ROWS = 50_000
MOST_ENTRIES = 2**23


def loss_blocks(objective: Objective, theta: Floats) -> list[Floats]:
    """Of the mean loss's Hessian on centred columns, averaged over the rows of theta."""
    size = min(MOST_ROWS, int(MOST_ENTRIES / max(objective.stats.row_entries, 1)))
    block, family = uniform_sample(objective, size, 0), objective.family
    variances = row_variances(block, family, theta)
    rows = family.coefficient_rows
    weights = variances[:rows].sum(axis=0) / (rows - family.shift_invariant) / objective.weight
    runs = [slice(span.start - 1, span.stop - 1) for span, _ in objective.penalty.blocks]
    return centred_grams(block.matrix, runs, weights, objective.fit_intercept)


@dataclass(frozen=True)
class BlockJacobi(DiagonalPreconditioner):
    """Outside the blocks it is the diagonal. All rows of theta share each block."""

    blocks: list[tuple[slice, Floats]]
    _last: list[tuple[Flags, list[Floats]]] = field(default_factory=list, repr=False)

    @staticmethod
    def build(
        objective: Objective, plain: DiagonalPreconditioner, of_loss: list[Floats]
    ) -> "BlockJacobi":
        pairs = zip(objective.penalty.blocks, of_loss, strict=True)
        blocks = [(span, block + gram) for (span, block), gram in pairs]
        return BlockJacobi(plain.centre, plain.diagonal, blocks)

    def inverses(self, free: Flags) -> list[Floats]:
        """Of each block's free part. They are kept until `free` changes."""
        if not (self._last and np.array_equal(self._last[0][0], free)):
            anywhere = np.logical_or.reduce(free)
            inverses = [_inverse_on(block, anywhere[span]) for span, block in self.blocks]
            self._last[:] = [(free.copy(), inverses)]
        return self._last[0][1]

    def _solve_centred(self, vector: Floats, free: Flags) -> Floats:
        result = vector / self.diagonal
        for (span, _), inverse in zip(self.blocks, self.inverses(free), strict=True):
            result[:, span] = vector[:, span] @ inverse
        return result


def _inverse_on(matrix: Floats, kept: Flags) -> Floats:
    """Zero in the other rows and columns."""
    if not kept.all():
        result, part = np.zeros(matrix.shape), np.ix_(kept, kept)
        if kept.any():
            result[part] = _inverse_on(matrix[part], kept[kept])
        return result
    factor, failed = lapack.dpotrf(matrix.T, lower=1)
    if failed:  # Rounding has outweighed the penalty.
        return np.diag(1 / np.abs(matrix.diagonal()))
    root: Floats = lapack.dtrtri(factor, lower=1, overwrite_c=1)[0]
    return root.T @ root
