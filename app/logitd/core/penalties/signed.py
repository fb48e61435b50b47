"""Any penalty, with some coefficients kept to one side of zero."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from logitd.core.arrays import Floats, Integers, read_only
from logitd.core.penalties.penalty import Penalty


@dataclass(frozen=True)
class Signed(Penalty):
    penalty: Penalty
    """It takes its `alpha` and its `unit` from here."""
    signs: Floats
    """[1 + p]: 1 for never negative, -1 for never positive, and 0 for either."""

    @cached_property
    def blocks(self) -> tuple[tuple[slice, Floats], ...]:
        return self._penalty.blocks

    @cached_property
    def diagonal(self) -> Floats:
        return self._penalty.diagonal

    @cached_property
    def slopes(self) -> tuple[Floats, Floats]:
        below, above = self._penalty.slopes
        return (
            read_only(np.where(self.signs > 0, -np.inf, below)),
            read_only(np.where(self.signs < 0, np.inf, above)),
        )

    def select(self, entries: Integers) -> Self:
        penalty = self._penalty.select(entries)
        return replace(self, penalty=penalty, signs=self.signs[entries], unit=penalty.unit)

    def curvature_times(self, vectors: Floats) -> Floats:
        return self._penalty.curvature_times(vectors)

    def add_curvature(self, matrix: Floats) -> None:
        self._penalty.add_curvature(matrix)

    @cached_property
    def _penalty(self) -> Penalty:
        return replace(self.penalty, alpha=self.alpha, unit=self.unit)
