"""alpha / 2 * b' P b, where P is block diagonal: a normal prior on each run of coefficients."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from logitd.core.arrays import Floats, Integers, read_only
from logitd.core.penalties.penalty import Penalty


@dataclass(frozen=True)
class BlockRidge(Penalty):
    ridge: Floats
    """[1 + p]: the diagonal of P outside the blocks, and 0 inside them."""
    precisions: tuple[tuple[slice, Floats], ...]
    """Each block of P, with its entries of theta's rows."""

    @cached_property
    def blocks(self) -> tuple[tuple[slice, Floats], ...]:
        unit = self.unit
        return tuple(
            (span, block * np.outer(self.alpha * unit[span], unit[span]))
            for span, block in self.precisions
        )

    @cached_property
    def diagonal(self) -> Floats:
        diagonal = self._outside.copy()
        for span, block in self.blocks:
            diagonal[span] = block.diagonal()
        return read_only(diagonal)

    @cached_property
    def slopes(self) -> tuple[Floats, Floats]:
        zeros = read_only(np.zeros(len(self.ridge)))
        return zeros, zeros

    def select(self, entries: Integers) -> Self:
        precisions = []
        for span, block in self.precisions:
            start, stop = np.searchsorted(entries, [span.start, span.stop]).tolist()
            kept = entries[start:stop] - span.start
            precisions.append((slice(start, stop), block[np.ix_(kept, kept)]))
        ridge, unit = self.ridge[entries], self.unit[entries]
        return replace(self, ridge=ridge, precisions=tuple(precisions), unit=unit)

    def curvature_times(self, vectors: Floats) -> Floats:
        result = self._outside * vectors
        for span, block in self.blocks:
            result[..., span] = vectors[..., span] @ block
        return result

    def add_curvature(self, matrix: Floats) -> None:
        np.einsum("ii->i", matrix)[:] += self._outside
        for span, block in self.blocks:
            matrix[span, span] += block

    @cached_property
    def _outside(self) -> Floats:
        return self.alpha * self.ridge * np.square(self.unit)
