"""Counting the rows that a model scores.

Counts are one vector: the number of rows, and then the bins of each of the baseline's histograms.
"""

import threading
from collections import defaultdict
from collections.abc import Sequence
from functools import reduce
from itertools import chain
from operator import iadd
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logitd.core.arrays import Floats, Integers
from logitd.model.columns.frame import Frame
from logitd.model.features.base import RowWarnings
from logitd.model.model import Model
from logitd.model.prediction.links import decide

Counts = NDArray[np.int64]
ScoredRow = tuple[dict[str, Sequence[Any]] | Floats, RowWarnings, int, float]
"""The features as `RowScorer` read them, the warnings, the label, and the last class's share."""

# Single rows wait until there are this many, since counting one costs as much as counting fifty.
WAITING_ROWS = 512


class Tally:
    """Threads may add frames at once. Single rows are for one thread."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._names = [str(each.column) for each in model.drift_baseline[:-1]]
        self._counts = np.zeros(1 + sum(bins.size for bins in model.drift_bins), np.int64)
        self._waiting: list[ScoredRow] = []
        self._lock = threading.Lock()

    def add_frame(self, frame: Frame, labels: Integers, probabilities: Floats) -> None:
        pairs = zip(self._names, self.model.drift_bins, strict=False)
        values = [bins.values(frame.columns[name]) for name, bins in pairs]
        self._add_values(values, score_values(self.model, labels, probabilities))

    def add_scores(self, frame: Frame, scores: Floats) -> None:
        self.add_frame(frame, *outcomes_of(self.model, scores))

    def add_rows(self, rows: list[ScoredRow]) -> None:
        self._waiting += rows
        if len(self._waiting) >= WAITING_ROWS:
            self._count_waiting()

    def add_counts(self, counts: Counts) -> None:
        with self._lock:
            self._counts += counts

    def counts(self) -> Counts:
        self._count_waiting()
        return self._counts

    def _count_waiting(self) -> None:
        waiting, self._waiting = self._waiting, []
        by_cell = [row for row in waiting if type(row[0]) is dict]
        by_array = [row for row in waiting if type(row[0]) is not dict]
        for rows, read in ((by_cell, self._cell_values), (by_array, self._array_values)):
            if rows:
                features, warnings, labels, shares = zip(*rows, strict=True)
                scores = score_values(self.model, np.array(labels), np.array([shares]))
                self._add_values(read(features, warnings), scores)

    def _cell_values(self, rows: Sequence[Any], warnings: Sequence[RowWarnings]) -> list[Any]:
        imputed = defaultdict(list)
        for row, own in enumerate(warnings):
            for code, name in own:
                if code == "imputed":
                    imputed[name].append(row)
        cells: list[Any] = reduce(iadd, chain.from_iterable(map(dict.values, rows)), [])
        width, places, start = len(cells) // len(rows), {}, 0
        for name, variables in rows[0].items():
            places[name] = range(start, start + min(len(variables), 2))
            start += len(variables)
        columns = []
        for name, bins in zip(self._names, self.model.drift_bins, strict=False):
            columns.append(bins.values_of_cells([cells[at::width] for at in places[name]]))
            if name in imputed:
                columns[-1][imputed[name]] = bins.missing
        return columns

    def _array_values(self, rows: Sequence[Any], _: object) -> list[Any]:
        columns = dict(zip(self.model.encoder.variables, np.array(rows).T, strict=True))
        return [columns[name] for name in self._names]

    def _add_values(self, features: list[Any], scores: NDArray[Any]) -> None:
        pairs = zip(self.model.drift_bins, [*features, scores], strict=False)
        self.add_counts(np.concatenate([[len(scores)], *(b.count(values) for b, values in pairs)]))


def outcomes_of(model: Model, scores: Floats) -> tuple[Integers, Floats]:
    """The labels and the probabilities."""
    labels = decide(model.family, scores, model.threshold, model.decision_shift)
    return labels, model.family.probabilities(scores)


def score_values(model: Model, labels: Integers, probabilities: Floats) -> NDArray[Any]:
    """As `score_bins` counts them. `probabilities` is [classes, n], of which the last is read."""
    return probabilities[-1] if len(model.classes) == 2 else labels
