"""The effects of numbers that are one straight line each, for all of them at once.

They are those of any other component. Found one by one, they would be most of a wide table's job.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from logitd.core.arrays import Floats
from logitd.model.effects.grids import spread_points
from logitd.model.effects.rows import EffectRows
from logitd.model.encoder import Encoder
from logitd.model.features.numeric import Numeric


class LineGrid(NamedTuple):
    points: Floats
    distances: Floats
    """Of the points from the mean."""
    shares: Floats


class Lines:
    def __init__(self, encoder: Encoder, rows: EffectRows) -> None:
        uses = Counter([factor.column for term in encoder.terms for factor in term.factors])
        variables, lines = encoder.variables, encoder.lines if rows.is_training else {}
        self.terms = {at: n for at, n in lines.items() if uses[n] == len(variables[n]) == 1}
        """As `Encoder.lines` has them."""
        self.names = list(self.terms.values())
        self.places = np.array([encoder.spans[at].start for at in self.terms], np.intp)
        """Of their coefficients."""
        numbers = {f.spec.name: f for f in encoder.features if isinstance(f, Numeric)}
        figures = [(f.mean, f.low, f.high) for f in map(numbers.__getitem__, self.names)]
        self._means, self._low, self._high = np.array(figures).reshape(-1, 3).T
        values = [rows.inputs[name][0] for name in self.names]
        self._values = np.array(values).reshape(len(values), len(rows.shares))
        self._shares = rows.shares

    def importances(self, b: Floats) -> Floats:
        """[lines, k]."""
        distances = self._values - self._means[:, None]
        return np.asarray(
            np.abs(b[:, self.places] * (np.abs(distances, distances) @ self._shares)).T
        )

    def grids(self, lines: list[int], most: int) -> Iterator[LineGrid]:
        if not lines:
            return
        values, low, high = self._values[lines], self._low[lines], self._high[lines]
        if most == 2:  # The ends need no sort.
            points = np.column_stack([low, np.where(high > low, high, np.inf)])
        else:
            points = spread_points(low, high, values, most)
        cells = np.zeros(values.shape, np.int8)
        for bounds in (points[:, :-1] / 2 + points[:, 1:] / 2).T:
            cells += (values >= bounds[:, None]).view(np.int8)
        distances, sizes = points - self._means[lines, None], np.isfinite(points).sum(axis=1)
        for at, size in enumerate(sizes.tolist()):
            shares = np.asarray(np.bincount(cells[at], self._shares, size), float)
            yield LineGrid(points[at, :size], distances[at, :size], shares)
