"""The histograms that drift is measured against, from a sample of the table's rows.

Rows that the fit left out count too: callers will send rows with the same gaps.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logitd.core.arrays import Flags, Floats, stratified_rows
from logitd.model.drift.baseline import Baseline, Distribution, Histogram
from logitd.model.drift.bins import BINS, Binning, Intervals, TextBins, feature_bins, score_bins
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
from logitd.training.report.quantile_bins import quantile_bins
from logitd.training.validation.held_out import HeldOut

# Chance adds about 10 / rows to an index of stability, which counts as drift from 0.1.
MOST_ROWS, MOST_CELLS, FEWEST_ROWS = 20_000, 400_000, 1_000
# Weights may claim any sample size. With a far larger one, rounding would decide the test.
LARGEST_SIZE = 1e9
# A text is as much work as this many numbers.
TEXT_CELLS = 50
CHUNK_CELLS = 2**17
# Rarer levels share a bin. Those that came first among them did so by chance.
MOST_LEVELS, FEWEST_OF_A_LEVEL = 30, 10

_Binned = tuple[tuple[float, ...], list[Distribution]]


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

    def of_numbers(self, values: Floats, low: Floats, high: Floats) -> Iterator[_Binned]:
        """The same, with the edges, for each row of [d, n]."""
        rows = float(min(values.shape[1], self.most_rows))
        for at, (edges, shares) in enumerate(quantile_bins(np.sort(values), low, high)):
            found = [Distribution(rows, shares)]
            if self.weights is not None:
                bins = Intervals(low[at], edges, high[at])
                found.append(self._distribution(bins, values[at], self.weights))
            yield edges, found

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
    cells += TEXT_CELLS * sum(spec.type == "text" for spec in specs)
    size = min(max(MOST_CELLS // cells, FEWEST_ROWS), MOST_ROWS)
    # With trials the vectors cover two copies of the table, and every row is in the first.
    chosen, rows = np.zeros(len(outcomes.used), bool), outcomes.table_rows
    chosen[:rows][_evenly(rows, size)] = True
    # Few rows may be used, and the baseline needs one with a weight and a score.
    chosen[outcomes.used.argmax()] = True
    # Callers may leave out a feature that the model does not use.
    watched = [f for f in model.encoder.features if f.spec.name not in model.unused]
    numeric = [feature for feature in watched if isinstance(feature, Numeric)]
    others = [f for f in watched if type(f) in BINS and not isinstance(f, Numeric)]
    names = tuple([feature.spec.name for feature in numeric])
    parts = data.shards.map(_read, data.shards.split(chosen), model, names, others)
    numbers, *pieces = zip(*parts, strict=True)
    *columns, scores = (np.concatenate(each, axis=-1) for each in pieces)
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
    found = _number_histograms(numeric, numbers, sample) + [
        _feature_histogram(feature, values, sample, outcomes.all_rows.weight)
        for feature, values in zip(others, columns, strict=True)
    ]
    places = {name: place for place, name in enumerate(model.encoder.variables)}
    found.sort(key=lambda histogram: places[str(histogram.column)])
    return (*found, _score_histogram(model, scores, sample, held_out, size))


def _read(
    shard: Shard, rows: Flags, model: Model, numeric: tuple[str, ...], others: Sequence[Feature]
) -> list[Any]:
    frame = shard.frame(model.encoder.specs, rows)
    columns = [frame.numeric(numeric).values]
    for feature in others:
        bins, column = feature_bins(feature, ()), frame.columns[feature.spec.name]
        values = bins.values(column)
        if isinstance(feature, Text) and isinstance(bins, TextBins):
            # Without this row, its rarest terms would not have made the vocabulary.
            idf = np.array(feature.idf)
            values = np.array([values, bins.values(column, idf < idf.max(initial=0))])
        columns.append(values)
    with np.errstate(all="ignore"):  # A row that was left out may have no score.
        return [*columns, model.encoder.bulk_scores(frame, model.coefficients, model.intercept)]


def _number_histograms(
    features: Sequence[Numeric], parts: Sequence[Floats], sample: _Sample
) -> list[Histogram]:
    """`parts` are [features, n] each."""
    low, high = np.array([(feature.low, feature.high) for feature in features]).reshape(-1, 2).T
    step = max(CHUNK_CELLS // sum(part.shape[1] for part in parts), 1)
    histograms = []
    for at in (slice(start, start + step) for start in range(0, len(features), step)):
        binned = sample.of_numbers(np.hstack([part[at] for part in parts]), low[at], high[at])
        for feature, (edges, found) in zip(features[at], binned, strict=True):
            histograms.append(Histogram(feature.spec.name, edges, found[0], tuple(found[1:])))
    return histograms


def _feature_histogram(
    feature: Feature, values: NDArray[Any], sample: _Sample, total_weight: float
) -> Histogram:
    edges: tuple[float, ...] = ()
    new = values
    if isinstance(feature, Categorical):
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
    scored_sample = replace(
        sample, weights=None if sample.weights is None else sample.weights[scored]
    )
    if len(model.classes) == 2:
        [(edges, found)] = scored_sample.of_numbers(values[None], np.zeros(1), np.ones(1))
    else:
        edges = _commonest(np.bincount(values))
        found = scored_sample.distributions(score_bins(model.classes, edges), values)
    training, *others = found
    if held_out:
        rows = _evenly(len(held_out.labels), size)
        values = _score_values(model, held_out.scores[:, rows])
        weights = None if held_out.weights is None else held_out.weights[rows]
        others += replace(sample, weights=weights).distributions(
            score_bins(model.classes, edges), values
        )
    return Histogram(None, edges, training, tuple(others))


def _score_values(model: Model, scores: Floats) -> NDArray[Any]:
    return score_values(model, *outcomes_of(model, scores))


def _commonest(counts: NDArray[Any]) -> tuple[float, ...]:
    first = np.argsort(-counts, kind="stable")[:MOST_LEVELS]
    return tuple(sorted(map(float, first[counts[first].round() >= FEWEST_OF_A_LEVEL])))


def _evenly(count: int, most: int) -> Any:
    return slice(None) if count <= most else stratified_rows(count, most, seed=0)[0]
