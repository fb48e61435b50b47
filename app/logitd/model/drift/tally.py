"""Counting the rows that a model scores.

Counts are one vector: the number of rows, and then the bins of each of the baseline's histograms.
"""

import math
import struct
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logitd.core.arrays import Floats, Integers
from logitd.model.columns.frame import Frame
from logitd.model.features.base import RowWarnings
from logitd.model.features.numeric import Measured
from logitd.model.features.text import Text
from logitd.model.model import Model
from logitd.model.prediction.links import decide

Counts = NDArray[np.int64]
ScoredRow = tuple[dict[str, Sequence[Any]] | Floats, RowWarnings, int, float]
"""The features as `RowScorer` read them, the warnings, the label, and the last class's share."""

# Rows wait until they have this many cells: counting one costs as much as counting hundreds.
WAITING_CELLS, FEWEST_WAITING = 2**17, 128


class Tally:
    """Threads may add frames at once. Single rows are for one thread."""

    def __init__(self, model: Model) -> None:
        self.model, features = model, model.encoder.features
        self._names = [str(each.column) for each in model.drift_baseline[:-1]]
        self._counts = np.zeros(1 + sum(bins.size for bins in model.drift_bins), np.int64)
        self._most_rows = max(WAITING_CELLS // len(features), FEWEST_WAITING)
        self._rows = _PackedRows(model)
        self._parts: list[list[NDArray[Any]]] = []
        self._rows_in_parts = 0
        self._lock = threading.Lock()

    def add_frame(self, frame: Frame, labels: Integers, probabilities: Floats) -> None:
        pairs = zip(self._names, self.model.drift_bins, strict=False)
        values = [bins.values(frame.columns[name]) for name, bins in pairs]
        values.append(score_values(self.model, labels, probabilities))
        if frame.rows >= self._most_rows:
            self._count(values)
            return
        with self._lock:
            self._parts.append(values)
            self._rows_in_parts += frame.rows
        if self._rows_in_parts >= self._most_rows:
            self._count_parts()

    def add_scores(self, frame: Frame, scores: Floats) -> None:
        self.add_frame(frame, *outcomes_of(self.model, scores))

    def add_rows(self, rows: list[ScoredRow]) -> None:
        if rows and self._rows.add(rows) >= self._most_rows:
            self._count_rows()

    def add_counts(self, counts: Counts) -> None:
        with self._lock:
            self._counts += counts

    def counts(self) -> Counts:
        self._count_rows()
        self._count_parts()
        return self._counts

    def _count_rows(self) -> None:
        columns, labels, shares = self._rows.take()
        if len(labels):
            pairs = zip(self._names, self.model.drift_bins, strict=False)
            values = [bins.values_of_variable(columns[name]) for name, bins in pairs]
            self._count([*values, score_values(self.model, labels, shares)])

    def _count_parts(self) -> None:
        with self._lock:
            parts, self._parts, self._rows_in_parts = self._parts, [], 0
        if parts:
            self._count([np.concatenate(each) for each in zip(*parts, strict=True)])

    def _count(self, values: list[NDArray[Any]]) -> None:
        counts = (bins.count(own) for bins, own in zip(self.model.drift_bins, values, strict=False))
        self.add_counts(np.concatenate([[len(values[-1])], *counts]))


class _PackedRows:
    """Each row as doubles: every feature's first variable, or NaN if it is missing.

    A text's is whether it has no known term. As objects, rows would keep the collector busy.
    """

    def __init__(self, model: Model) -> None:
        features = list(enumerate(model.encoder.features))
        self._places = {feature.spec.name: at for at, feature in features}
        self._texts = [at for at, feature in features if isinstance(feature, Text)]
        # The second variable of these says whether the cell was missing. Others then warn.
        self._flagged = [
            (at, feature.spec.name)
            for at, feature in features
            if isinstance(feature, Text) or (isinstance(feature, Measured) and feature.flagged)
        ]
        self._packed: list[bytes] = []
        self._labels: list[int] = []
        self._shares: list[float] = []

    def add(self, rows: list[ScoredRow]) -> int:
        """Returns how many it now holds."""
        numbers: list[Any] = []
        for features, warnings, label, share in rows:
            self._labels.append(label)
            self._shares.append(share)
            if not isinstance(features, dict):
                self._packed.append(features.tobytes())
                continue
            start = len(numbers)
            numbers += [variables[0] for variables in features.values()]
            for at in self._texts:
                numbers[start + at] = not numbers[start + at]
            for at, name in self._flagged:
                if features[name][1]:
                    numbers[start + at] = math.nan
            for code, name in warnings:
                if code == "imputed":
                    numbers[start + self._places[name]] = math.nan
        self._packed.append(struct.pack(f"{len(numbers)}d", *numbers))
        return len(self._labels)

    def take(self) -> tuple[dict[str, Floats], Integers, Floats]:
        """The columns, the labels and the shares, each in an order of its own."""
        table = np.frombuffer(b"".join(self._packed)).reshape(-1, len(self._places))
        columns = dict(zip(self._places, table.T.copy(), strict=True))
        labels, shares = np.array(self._labels), np.array([self._shares])
        self._packed, self._labels, self._shares = [], [], []
        return columns, labels, shares


def outcomes_of(model: Model, scores: Floats) -> tuple[Integers, Floats]:
    """The labels and the probabilities."""
    labels = decide(model.family, scores, model.threshold, model.decision_shift)
    return labels, model.family.probabilities(scores)


def score_values(model: Model, labels: Integers, probabilities: Floats) -> NDArray[Any]:
    """As `score_bins` counts them. `probabilities` is [classes, n], of which the last is read."""
    return probabilities[-1] if len(model.classes) == 2 else labels
