"""The features that most raised each row's odds of the positive class."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from logitd.core.arrays import Floats, Integers

# A feature at its average differs from that by rounding alone.
LEAST_RISE = 1e-9


@dataclass(frozen=True)
class Reasons:
    features: list[str]
    places: Integers
    """[count, n]: positions in `features`, the strongest first, and -1 once there are no more."""

    def lists(self) -> list[list[str]]:
        return [[self.features[at] for at in row if at >= 0] for row in self.places.T.tolist()]

    def columns(self) -> dict[str, pa.Array]:
        names = pa.array(self.features, pa.string())
        ranks = enumerate(self.places, 1)
        return {f"reason_{rank}": names.take(pa.array(at, mask=at < 0)) for rank, at in ranks}


def strongest(rises: Mapping[str, Floats], count: int) -> Reasons:
    """Of equal rises, the earlier feature comes first."""
    table = np.array(list(rises.values()))
    order = np.argsort(-table, axis=0, kind="stable")[:count]
    places = np.full((count, table.shape[1]), -1)
    places[: len(order)] = np.where(np.take_along_axis(table, order, 0) > LEAST_RISE, order, -1)
    return Reasons(list(rises), places)
