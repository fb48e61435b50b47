"""What is too large for its share of a job's memory goes to a mapped file.

The system keeps a mapped file's pages only while it has room, so they do not count to the limit.
"""

import math
import pickle
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
import pyarrow as pa

from logitd.core.arrays import Floats

Value = TypeVar("Value")

# The share of a job's memory for one array of classes x rows.
SCORE_DECIMALS = 11
SCORES_SHARE = 1 / 16
CHUNK_SCORES = 2**18


@dataclass(frozen=True)
class Spill:
    folder: Path
    memory: float = math.inf
    """The job's limit, in bytes."""

    def keep(self, value: Value, share: float) -> Value:
        """The value itself if it fits that share, or else the same with its arrays in a file."""
        # Pickle only finds the arrays and joins them up again; the file holds their raw bytes.
        found: list[pickle.PickleBuffer] = []
        outline = pickle.dumps(value, protocol=5, buffer_callback=found.append)
        arrays = [array.raw() for array in found]
        # What cannot be written to is a view of a file already.
        held = {index: array for index, array in enumerate(arrays) if not array.readonly}
        if sum(array.nbytes for array in held.values()) <= share * self.memory:
            return value
        with tempfile.NamedTemporaryFile(dir=self.folder) as file:
            spans = {}
            for index, array in held.items():
                spans[index] = file.tell(), file.write(array)
                file.write(bytes(-file.tell() % 64))
            file.flush()
            with pa.memory_map(file.name) as source:
                mapped = source.read_buffer()
        for index, span in spans.items():
            arrays[index] = mapped.slice(*span)
        spilled: Value = pickle.loads(outline, buffers=arrays)
        return spilled

    def empty_scores(self, classes: int, rows: int) -> Floats:
        if classes <= self._classes_at_once(rows):
            return np.empty((classes, rows))
        with tempfile.TemporaryFile(dir=self.folder) as file:
            # A full disk is an error while writing, but would kill the process through the map.
            file.writelines([bytes(8 * rows)] * classes)
            file.flush()
            return np.asarray(np.memmap(file, float, "r+", shape=(classes, rows)))

    def fill_scores(
        self, scores: Floats, theta: Floats, score: Callable[[Floats], Sequence[Floats]]
    ) -> Floats:
        """A few classes at a time. `score` takes their rows of `theta`, and answers in blocks."""
        step = self._classes_at_once(scores.shape[1])
        for start in range(0, len(theta), step):
            classes = slice(start, start + step)
            np.concatenate(score(theta[classes]), axis=1, out=scores[classes])
            # BLAS may round equal rows differently, which would break their tie in ROC AUC.
            scores[classes].round(SCORE_DECIMALS, out=scores[classes])
        return scores

    def _classes_at_once(self, rows: int) -> int:
        return int(np.clip(SCORES_SHARE * self.memory / (8 * rows), 1, 2**31))


def row_chunks(scores: Floats) -> list[slice]:
    """For work on scores of classes x rows, which must not copy them whole."""
    return runs(*scores.shape)


def runs(classes: int, rows: int) -> list[slice]:
    step = max(CHUNK_SCORES // classes, 1)
    return [slice(start, start + step) for start in range(0, rows, step)]
