"""The histograms that drift is measured against, from a sample of the table's rows.

Rows that the fit left out count too: callers will send rows with the same gaps.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logitd.core.arrays import Flags, Floats, stratified_rows
from logitd.model.columns.frame import ColumnSpec
from logitd.model.drift.baseline import Baseline, Distribution, Histogram
from logitd.model.drift.bins import BINS, Binning, TextBins, feature_bins, score_bins
from logitd.model.drift.tally import outcomes_of, score_values
from logitd.model.features.base import Feature
from logitd.model.features.categorical import Categorical
from logitd.model.features.date import Date
from logitd.model.features.numeric import Numeric
from logitd.model.features.text import Text
from logitd.model.model import Model
from logitd.training.inputs.data import TrainingData
from logitd.training.inputs.outcomes import LARGEST_WEIGHT
from logitd.training.inputs.shards import Shard
from logitd.training.validation.held_out import HeldOut

# Chance adds about 10 / rows to an index of stability, so more rows would change nothing.
MOST_ROWS, MOST_CELLS, FEWEST_ROWS = 20_000, 2_000_000, 2_000
# Weights may claim any sample size. With a far larger one, rounding would decide the test.
LARGEST_SIZE = 1e9
QUANTILES = 10
# Rarer levels share a bin. Those that came first among them did so by chance.
MOST_LEVELS, FEWEST_OF_A_LEVEL = 30, 10


@dataclass(frozen=True)
class _Sample:
    weights: Floats | None
    most_rows: float
    """Rows of one group are not independent, so the groups bound the sample size."""
    are_observations: bool
    """The weights count observations, all of which are here."""

    def distributions(self, bins: Binning, values: NDArray[Any]) -> list[Distribution]:
        """As the rows are, and then by any weights."""
        both = [None] if self.weights is None else [None, self.weights]
        return [self._distribution(bins, values, weights) for weights in both]

    def _distribution(
        self, bins: Binning, values: NDArray[Any], weights: Floats | None
    ) -> Distribution:
        rows = float(len(values))
        if weights is not None:  # Kish's effective sample size.
            rows = 1 / np.square(weights / weights.sum()).sum()
            rows = max(rows, weights.sum()) if self.are_observations else rows
        counts = bins.count(values, weights)
        shares = (counts / counts.sum()).round(6)
        return Distribution(float(min(rows, self.most_rows)), tuple(shares.tolist()))


def learn_baseline(model: Model, data: TrainingData, held_out: HeldOut | None) -> Baseline:
    outcomes, specs = data.outcomes, data.roles.features
    cells = len(specs) + 10 * len(model.classes)  # Scores are copied on their way to labels.
    size = min(max(MOST_CELLS // cells, FEWEST_ROWS), MOST_ROWS)
    # With trials the vectors cover two copies of the table, and every row is in the first.
    chosen, rows = np.zeros(len(outcomes.used), bool), outcomes.table_rows
    chosen[:rows][_evenly(rows, size)] = True
    # Few rows may be used, and the baseline needs one with a weight and a score.
    chosen[outcomes.used.argmax()] = True
    parts = data.shards.map(_read, data.shards.split(chosen), specs, model)
    *columns, scores = (np.concatenate(each, axis=-1) for each in zip(*parts, strict=True))
    if outcomes.offset is not None:
        scores += outcomes.offset[chosen]
    weights = outcomes.weights
    if weights is not None:
        copies = weights.reshape(-1, rows)[:, chosen[:rows]]
        weights = np.nan_to_num(copies).clip(0, LARGEST_WEIGHT).sum(axis=0)
    groups = None if outcomes.groups is None else outcomes.groups[outcomes.used]
    most_rows = LARGEST_SIZE if groups is None else len(np.unique(groups))
    are_counts = bool(data.params.weight_kind == "frequency" or outcomes.counts)
    sample = _Sample(weights, most_rows, are_counts and rows <= size)
    histograms = [
        _feature_histogram(feature, values, sample, outcomes.all_rows.weight)
        for feature, values in zip(_watched(model), columns, strict=True)
    ]
    return (*histograms, _score_histogram(model, scores, sample, held_out, size))


def _watched(model: Model) -> Iterator[Feature]:
    """Callers may leave out a feature that the model does not use."""
    features = model.encoder.features
    return (f for f in features if f.spec.name not in model.unused and type(f) in BINS)


def _read(shard: Shard, rows: Flags, specs: tuple[ColumnSpec, ...], model: Model) -> list[Any]:
    frame, columns = shard.frame(specs, rows), []
    for feature in _watched(model):
        bins, column = feature_bins(feature, ()), frame.columns[feature.spec.name]
        values = bins.values(column)
        if isinstance(feature, Text) and isinstance(bins, TextBins):
            # Without this row, its rarest terms would not have made the vocabulary.
            idf = np.array(feature.idf)
            values = np.array([values, bins.values(column, idf < idf.max(initial=0))])
        columns.append(values)
    with np.errstate(all="ignore"):  # A row that was left out may have no score.
        return [*columns, model.encoder.scores(frame, model.coefficients, model.intercept)]


def _feature_histogram(
    feature: Feature, values: NDArray[Any], sample: _Sample, total_weight: float
) -> Histogram:
    edges: tuple[float, ...] = ()
    new = values
    if isinstance(feature, Numeric):
        edges = _quantile_edges(values, feature.low, feature.high)
    elif isinstance(feature, Categorical):
        weights = np.array(feature.shares[: len(feature.levels)]) * total_weight
        edges = _commonest(weights)
        # Good and Turing: new levels are as common as the rows that were alone in theirs.
        own = 1 if sample.weights is None or sample.are_observations else sample.weights
        alone = np.append(weights, [np.inf, np.inf])[values] < 1.001 * own
        new = np.where(alone, len(weights), values) if alone.any() else values
    elif isinstance(feature, Date):
        new = np.where(np.isnan(values), np.nan, np.inf)  # Time moving on is no drift.
    elif isinstance(feature, Text):
        values, new = values
    bins = feature_bins(feature, edges)
    training, *others = sample.distributions(bins, values)
    if new is not values:
        others += sample.distributions(bins, new)
    return Histogram(feature.spec.name, edges, training, tuple(others))


def _score_histogram(
    model: Model, scores: Floats, sample: _Sample, held_out: HeldOut | None, size: int
) -> Histogram:
    """A model is surer of the rows that it was fitted on than of new ones."""
    scored = np.isfinite(scores).all(axis=0)
    values = _score_values(model, scores[:, scored])
    binary = len(model.classes) == 2
    edges = _quantile_edges(values, 0, 1) if binary else _commonest(np.bincount(values))
    bins = score_bins(model.classes, edges)
    weights = None if sample.weights is None else sample.weights[scored]
    training, *others = replace(sample, weights=weights).distributions(bins, values)
    if held_out:
        rows = _evenly(len(held_out.rows), size)
        values = _score_values(model, held_out.scores[:, rows])
        weights = None if held_out.weights is None else held_out.weights[rows]
        others += replace(sample, weights=weights).distributions(bins, values)
    return Histogram(None, edges, training, tuple(others))


def _score_values(model: Model, scores: Floats) -> NDArray[Any]:
    return score_values(model, *outcomes_of(model, scores))


def _quantile_edges(values: Floats, low: float, high: float) -> tuple[float, ...]:
    """Bins of about equal counts. A value that fills a bin by itself comes twice, to get one."""
    ordered = np.sort(values[(values >= low) & (values <= high)])
    if not len(ordered):
        return ()
    quantiles = np.unique(ordered[np.arange(1, QUANTILES) * len(ordered) // QUANTILES])
    ties = ordered.searchsorted(quantiles, "right") - ordered.searchsorted(quantiles)
    heavy = quantiles[(ties * QUANTILES >= len(ordered)) & (quantiles < high)]
    return tuple(sorted([*quantiles[quantiles > low].tolist(), *heavy.tolist()]))


def _commonest(counts: NDArray[Any]) -> tuple[float, ...]:
    first = np.argsort(-counts, kind="stable")[:MOST_LEVELS]
    return tuple(sorted(map(float, first[counts[first].round() >= FEWEST_OF_A_LEVEL])))


def _evenly(count: int, most: int) -> Any:
    return slice(None) if count <= most else stratified_rows(count, most, seed=0)[0]
