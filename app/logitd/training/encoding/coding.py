"""What fitting a feature needs to know beyond its own column."""

from dataclasses import dataclass

from logitd.core.arrays import Floats
from logitd.model.features.indicators import Indicators


@dataclass(frozen=True)
class Coding:
    drops_reference: bool
    reference_level: str | None
    row_weight: float
    """The weight that counts as one row: 1, or the mean weight if that is less."""

    def indicators(self, weights: Floats, reference: int = 0) -> Indicators:
        shares = weights / weights.sum()
        return Indicators(tuple(shares.tolist()), reference, self.drops_reference)
