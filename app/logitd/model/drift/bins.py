"""The bins of each kind of column. The last bin is always for missing values.

A column first becomes one number a row, its *values*, which are then counted.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from logitd.core.arrays import Flags, Floats, Integers
from logitd.model.base import require
from logitd.model.columns.levels import Levels
from logitd.model.columns.words import Words
from logitd.model.drift.baseline import Baseline
from logitd.model.encoder import Encoder
from logitd.model.features.base import MISSING_LEVEL, Feature
from logitd.model.features.categorical import Categorical
from logitd.model.features.date import Date
from logitd.model.features.numeric import Numeric
from logitd.model.features.text import Text

Edges = Sequence[float]

# Many rows may equal an edge. They stay in its bin when a caller rounds them to 32 bits.
_ROUNDING, _MOST_OF_RANGE = 1e-7, 1e-4
# From this many values, a comparison with each edge is quicker than a sort.
_MANY_VALUES = 2_000


class Bin(NamedTuple):
    label: str
    kind: Literal["known", "out_of_range", "unseen", "missing"] = "known"


_MISSING = Bin(MISSING_LEVEL, "missing")


class Binning:
    size: int
    missing: float
    """The value of a missing cell."""

    def values(self, column: Any) -> NDArray[Any]:
        """Of a frame's column."""
        raise NotImplementedError

    def values_of_variable(self, variable: NDArray[Any]) -> NDArray[Any]:
        """Of the feature's first variable, as `RowScorer` reads it."""
        return variable

    def count(self, values: Any, weights: Floats | None = None) -> NDArray[Any]:
        raise NotImplementedError

    def described(self) -> list[Bin]:
        raise NotImplementedError


class Intervals(Binning):
    """Below `low`, from each edge up to the next, and above `high`.

    Where a bound comes twice, that value has a bin to itself.
    """

    missing = np.nan

    def __init__(self, low: float, edges: Edges, high: float) -> None:
        inside = not edges or low <= min(edges) <= max(edges) <= high
        require(inside, "a baseline's edge is out of range")
        self._bounds, self.size = [low, *edges, high], len(edges) + 4

    @cached_property
    def _starts(self) -> Floats:
        return np.asarray(interval_starts(np.array([self._bounds]), np.array([self.size - 4]))[0])

    def values(self, column: Floats) -> Floats:
        return column

    def count(self, values: Floats, weights: Floats | None = None) -> NDArray[Any]:
        if weights is not None:  # Several times as slow as either way below. NaN sorts last.
            return np.bincount(self._starts[1:].searchsorted(values, "right"), weights, self.size)
        if len(values) < _MANY_VALUES:
            below = np.sort(values).searchsorted(self._starts)
        else:
            reached = [*map(np.count_nonzero, values >= self._starts[:-1, None]), 0]
            below = reached[0] - np.array(reached)
        below[:-1], below[-1] = below[1:] - below[:-1], len(values) - below[-1]
        return below

    def described(self) -> list[Bin]:
        bounds = [f"{bound:.6g}" for bound in self._bounds]
        if len(set(bounds)) < len(set(self._bounds)):
            bounds = list(map(repr, self._bounds))
        bins = [Bin(f"< {bounds[0]}", "out_of_range")]
        for at, (start, stop) in enumerate(pairwise(bounds)):
            opens = "(" if at and start == bounds[at - 1] else "["
            closes = "]" if at == len(bounds) - 2 else ")"
            bins.append(Bin(start if start == stop else f"{opens}{start}, {stop}{closes}"))
        return [*bins, Bin(f"> {bounds[-1]}", "out_of_range"), _MISSING]


def interval_starts(bounds: Floats, sizes: Integers) -> Floats:
    """Where each bin of `Intervals` starts, for several columns.

    A row of `bounds` has the low end, its size's number of edges, and then only the high end.
    """
    above = np.arange(bounds.shape[1]) > sizes[:, None]
    above[:, 1:] |= bounds[:, 1:] == bounds[:, :-1]
    most = _MOST_OF_RANGE * bounds[:, -1:] - _MOST_OF_RANGE * bounds[:, :1]
    slack = np.minimum(_ROUNDING * np.abs(bounds), np.where(most, most, np.inf))
    starts = np.empty((len(bounds), bounds.shape[1] + 2))
    starts[:, 0], starts[:, -1] = -np.inf, np.nan
    with np.errstate(over="ignore"):
        starts[:, 1:-1] = np.where(above, np.nextafter(bounds + slack, np.inf), bounds - slack)
    return np.maximum.accumulate(starts, axis=1)  # Edges may be nearer than their slack.


class NumberBins(Intervals):
    def __init__(self, feature: Numeric, edges: Edges) -> None:
        super().__init__(feature.low, edges, feature.high)


class DateBins(Intervals):
    """A week's rows never spread over time as a table's do, so dates within range share a bin."""

    def __init__(self, feature: Date, edges: Edges) -> None:
        low, high = map(feature.years, feature.bounds)
        super().__init__(low, (), high)
        self._feature = feature

    def values(self, column: Floats) -> Floats:
        years: Floats = self._feature.years(column)
        return years

    def described(self) -> list[Bin]:
        earlier, later = Bin("(much earlier)", "out_of_range"), Bin("(much later)", "out_of_range")
        return [earlier, Bin("(in range)"), later, _MISSING]


class Categories(Binning):
    """Values are positions among `names`: one past the last if unseen, and -1 if missing."""

    missing = -1

    def __init__(self, names: Sequence[str], edges: Edges) -> None:
        self._names, self._own = names, [int(edge) for edge in edges]
        require(all(0 <= at < len(names) for at in self._own), "a baseline has an unknown level")
        self.size = len(edges) + 3
        self._bin_of = np.full(len(names) + 2, len(edges))
        self._bin_of[[*self._own, -2, -1]] = np.delete(np.arange(self.size), len(edges))

    def count(self, values: Integers, weights: Floats | None = None) -> NDArray[Any]:
        return np.bincount(self._bin_of.take(values), weights, self.size)

    def described(self) -> list[Bin]:
        own = [Bin(self._names[at]) for at in self._own]
        return [*own, Bin("(other)"), Bin("(unseen)", "unseen"), _MISSING]


class LevelBins(Categories):
    def __init__(self, feature: Categorical, edges: Edges) -> None:
        super().__init__(feature.levels, edges)
        self._feature = feature

    def values(self, column: Levels) -> Integers:
        return column.recode(self._feature.index, self.missing, len(self._names))

    def values_of_variable(self, variable: Integers) -> Integers:
        if not self._feature.flagged:
            return variable
        unseen = len(self._names)  # Missing comes before unseen there.
        return np.where(variable == unseen, self.missing, np.minimum(variable, unseen))


class TextBins(Categories):
    """Only whether a text has a term of the vocabulary. What it says shows in the score."""

    def __init__(self, feature: Text, edges: Edges) -> None:
        super().__init__(["(some known word)"], [0])
        self._vocabulary = pa.array(feature.vocabulary, pa.large_string())

    def values(self, column: Words, among: Flags | None = None) -> Integers:
        vocabulary = self._vocabulary if among is None else self._vocabulary.filter(among)
        known = pc.is_in(column.terms, vocabulary).to_numpy(zero_copy_only=False)
        return np.where(column.missing, self.missing, column.counts @ known == 0)

    def values_of_variable(self, variable: Flags) -> Integers:
        return np.where(variable, 0, 1)


BINS: dict[type[Feature], Any] = {
    Numeric: NumberBins,
    Categorical: LevelBins,
    Date: DateBins,
    Text: TextBins,
}


def feature_bins(feature: Feature, edges: Edges) -> Binning:
    bins: Binning = BINS[type(feature)](feature, edges)
    return bins


def score_bins(classes: Sequence[str], edges: Edges) -> Binning:
    """For the positive class's probability or, with more than two classes, the label."""
    return Intervals(0.0, edges, 1.0) if len(classes) == 2 else Categories(classes, edges)


def baseline_bins(baseline: Baseline, encoder: Encoder, classes: Sequence[str]) -> list[Binning]:
    """Raises ValueError if the baseline is not of that model."""
    if not baseline:
        return []
    *columns, score = baseline
    features = dict(encoder.by_name)
    own = [features.pop(each.column) for each in columns if each.column in features]
    require(len(own) == len(columns) and score.column is None, "a baseline's column is unknown")
    all_bins = [feature_bins(f, each.edges) for f, each in zip(own, columns, strict=True)]
    all_bins.append(score_bins(classes, score.edges))
    for bins, each in zip(all_bins, baseline, strict=True):
        sizes = {len(own.shares) for own in (each.training, *each.alternatives)}
        require(sizes == {bins.size}, "a baseline's shares do not match its bins")
    return all_bins
