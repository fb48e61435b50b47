"""Counting the rows that a model scores.

Counts are one vector: the number of rows, and then the bins of each of the baseline's histograms.
"""

import struct
import threading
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
from logitd.model.prediction.row import variable_places

Counts = NDArray[np.int64]
ScoredRow = tuple[list[Any] | Floats, RowWarnings, int, float]
"""The row as `RowScorer` read it, the warnings, the label, and the last class's share."""

# Rows wait until they have this many cells: counting one costs as much as counting hundreds.
WAITING_CELLS, FEWEST_WAITING = 2**18, 512
# However wide the model, no more than 16 MB wait.
MOST_WAITING_CELLS = 2**21
# Each column of a waiting frame is an array, which takes this many cells' memory when it is empty.
ARRAY_CELLS = 16


class Tally:
    """Threads may add frames at once. Single rows are for one thread."""

    def __init__(self, model: Model) -> None:
        self.model, features = model, model.encoder.features
        self._names = _columns(model)
        self._counts = np.zeros(1 + sum(bins.size for bins in model.drift_bins), np.int64)
        cells = min(max(WAITING_CELLS, FEWEST_WAITING * len(features)), MOST_WAITING_CELLS)
        self._most_rows = cells // len(features)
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
            self._rows_in_parts += frame.rows + ARRAY_CELLS
        if self._rows_in_parts >= self._most_rows:
            self._count_parts()

    def add_scores(self, frame: Frame, scores: Floats) -> None:
        self.add_frame(frame, *outcomes_of(self.model, scores))

    def add_rows(self, rows: list[ScoredRow]) -> None:
        if self._rows.add(rows) >= self._most_rows:
            self._count_rows()

    def add_counts(self, counts: Counts) -> None:
        with self._lock:
            self._counts += counts

    def counts(self) -> Counts:
        self._count_rows()
        self._count_parts()
        return self._counts

    def _count_rows(self) -> None:
        if values := self._rows.take():
            self._count(values)

    def _count_parts(self) -> None:
        with self._lock:
            parts, self._parts, self._rows_in_parts = self._parts, [], 0
        if parts:
            self._count([np.concatenate(each) for each in zip(*parts, strict=True)])

    def _count(self, values: list[NDArray[Any]]) -> None:
        counts = (bins.count(own) for bins, own in zip(self.model.drift_bins, values, strict=False))
        self.add_counts(np.concatenate([[len(values[-1])], *counts]))


class _PackedRows:
    """Each row's variables as a C struct. As objects, rows would keep the collector busy."""

    def __init__(self, model: Model) -> None:
        self._model, encoder = model, model.encoder
        self._places = variable_places(encoder)
        # A text's are whether it has a known term, and whether it is missing.
        self._types = "".join(
            "??" if variable.kind == "word" else "i" if variable.shares else "d"
            for variables in encoder.variables.values()
            for variable in variables
        )
        self._pack = struct.Struct("=" + self._types).pack
        self._bins = dict(zip(_columns(model), model.drift_bins, strict=False))
        self._structs: list[bytes] = []
        self._arrays: list[bytes] = []
        self._labels: list[int] = []
        self._shares: list[float] = []

    def add(self, rows: list[ScoredRow]) -> int:
        """Returns how many it now holds."""
        for variables, warnings, label, share in rows:
            self._labels.append(label)
            self._shares.append(share)
            if not isinstance(variables, list):
                self._arrays.append(variables.tobytes())
                continue
            for code, name in warnings:
                if code == "imputed" and name in self._bins:
                    variables[self._places[name].start] = self._bins[name].missing
            self._structs.append(self._pack(*variables))
        return len(self._labels)

    def take(self) -> list[NDArray[Any]]:
        """The values of each histogram, in an order of their own. Nothing if there are no rows."""
        if not self._labels:
            return []
        parts = [self._of_structs()] if self._structs else []
        parts += [self._of_arrays()] if self._arrays else []
        values = (
            parts[0] if len(parts) == 1 else list(map(np.concatenate, zip(*parts, strict=True)))
        )
        values.append(score_values(self._model, np.array(self._labels), np.array([self._shares])))
        self._structs, self._arrays, self._labels, self._shares = [], [], [], []
        return values

    def _of_structs(self) -> list[NDArray[Any]]:
        structs = np.frombuffer(b"".join(self._structs), [("", code) for code in self._types])
        values = []
        for name, bins in self._bins.items():
            feature, first = self._model.encoder.by_name[name], self._places[name].start
            own = bins.values_of_variable(structs[f"f{first}"].copy())
            # The second variable of these says whether the cell was missing. Others then warn.
            if isinstance(feature, Text) or (isinstance(feature, Measured) and feature.flagged):
                own = np.where(structs[f"f{first + 1}"], bins.missing, own)
            values.append(own)
        return values

    def _of_arrays(self) -> list[NDArray[Any]]:
        table = np.frombuffer(b"".join(self._arrays)).reshape(len(self._arrays), -1)
        columns = dict(zip(self._places, table.T.copy(), strict=True))
        return [columns[name] for name in self._bins]


def _columns(model: Model) -> list[str]:
    """Those that have a histogram."""
    return [str(each.column) for each in model.drift_baseline[:-1]]


def outcomes_of(model: Model, scores: Floats) -> tuple[Integers, Floats]:
    """The labels and the probabilities."""
    labels = decide(model.family, scores, model.threshold, model.decision_shift)
    return labels, model.family.probabilities(scores)


def score_values(model: Model, labels: Integers, probabilities: Floats) -> NDArray[Any]:
    """As `score_bins` counts them. `probabilities` is [classes, n], of which the last is read."""
    return probabilities[-1] if len(model.classes) == 2 else labels
