"""A table's parts as training works on them: in this process, or wherever `Shards` keeps them."""

import pickle
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from logitd.core.arrays import Flags
from logitd.core.design.blocks import Block, Blocks, LocalBlocks
from logitd.core.threads import map_threads
from logitd.model.columns.frame import ColumnSpec, Frame
from logitd.model.columns.reading import read_frame
from logitd.tables.storage.table import Part

Result = TypeVar("Result")
Shares = Sequence[Any] | None

# Shares of a job's memory. The rest is for the vectors with one number a row, and for the solver.
FRAMES_SHARE = 1 / 10
BLOCKS_SHARE = 1 / 6


class Shard:
    """One part. With `keep`, cells are typed once and not again for each fold."""

    def __init__(self, part: Part, keep: bool) -> None:
        self._part = part
        self._keep = keep
        self._kept: dict[tuple[str, ...], Frame] = {}
        self.first_row = part.first_row

    def cells(self, name: str) -> pa.Array:
        return self._part.read([name]).column(0)

    def read(self, specs: Sequence[ColumnSpec]) -> Frame:
        batch = self._part.read(list({spec.name: None for spec in specs}))
        return read_frame(batch, specs, self.first_row)

    def frame(self, specs: tuple[ColumnSpec, ...], rows: Flags | None = None) -> Frame:
        names = tuple(spec.name for spec in specs)  # A job reads each feature in one way.
        frame = self._kept.get(names) or self.read(specs)
        if self._keep:
            self._kept[names] = frame
        return frame if rows is None or rows.all() else frame.take(np.flatnonzero(rows))


class Shards(ABC):
    """Functions are called as `function(shard, share, *args)`, with one share for each part."""

    def __init__(self, parts: Sequence[Part]) -> None:
        self._parts = parts

    def split(self, values: NDArray[Any]) -> list[NDArray[Any]]:
        """Each part's share of a vector over the whole table."""
        return [values[part.first_row : part.first_row + part.rows] for part in self._parts]

    @abstractmethod
    def map(self, function: Callable[..., Result], shares: Shares, *args: Any) -> list[Result]:
        """The results in the order of the parts."""

    @abstractmethod
    def blocks(self, function: Callable[..., Block], shares: Shares, *args: Any) -> Blocks:
        """The blocks that `function` makes, left where they were made."""


class LocalShards(Shards):
    """Parts on this machine. What does not fit in `memory` bytes goes to files in `scratch`."""

    def __init__(self, parts: Sequence[Part], scratch: Path, memory: float) -> None:
        super().__init__(parts)
        keep = sum(part.path.stat().st_size for part in parts) < FRAMES_SHARE * memory
        self._shards = [Shard(part, keep) for part in parts]
        self._scratch = scratch
        self._block_bytes = BLOCKS_SHARE * memory / len(parts)

    def map(self, function: Callable[..., Result], shares: Shares, *args: Any) -> list[Result]:
        pairs = list(zip(self._shards, shares or [None] * len(self._shards), strict=True))
        return map_threads(lambda pair: function(*pair, *args), pairs)

    def blocks(self, function: Callable[..., Block], shares: Shares, *args: Any) -> Blocks:
        return LocalBlocks(self.map(lambda *pair: self._spill(function(*pair, *args)), shares))

    def _spill(self, block: Block) -> Block:
        """The block itself if it is small, or else the same with its arrays in a mapped file."""
        # Pickle only finds the arrays and joins them up again; the file holds their raw bytes.
        arrays: list[pickle.PickleBuffer] = []
        outline = pickle.dumps(block, protocol=5, buffer_callback=arrays.append)
        # What cannot be written to is a view of the part's own file.
        held = [raw for array in arrays if not (raw := array.raw()).readonly]
        if sum(raw.nbytes for raw in held) <= self._block_bytes:
            return block
        with tempfile.NamedTemporaryFile(dir=self._scratch) as file:
            spans = []
            for array in arrays:
                spans.append((file.tell(), file.write(array.raw())))
                file.write(bytes(-file.tell() % 64))
            file.flush()
            with pa.memory_map(file.name) as source:
                mapped = source.read_buffer()
        spilled: Block = pickle.loads(outline, buffers=[mapped.slice(*span) for span in spans])
        return spilled
