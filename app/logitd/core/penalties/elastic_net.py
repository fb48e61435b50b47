"""alpha * (l1_ratio * |b|_1 + (1 - l1_ratio) / 2 * |b|_2^2): the ridge, the lasso, or a mix."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from logitd.core.arrays import Floats, read_only
from logitd.core.penalties.penalty import Penalty


@dataclass(frozen=True)
class ElasticNet(Penalty):
    l1_ratio: float = 0.0

    @cached_property
    def diagonal(self) -> Floats:
        return read_only(self.alpha * (1 - self.l1_ratio) * np.square(self.unit))

    @cached_property
    def slopes(self) -> tuple[Floats, Floats]:
        strength = self.alpha * self.l1_ratio * self.unit
        return read_only(-strength), read_only(strength)
