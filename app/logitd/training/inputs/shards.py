"""A table's parts as training works on them: in this process, or wherever `Shards` keeps them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from logitd.core.arrays import Flags
from logitd.core.design.blocks import Block, Blocks, LocalBlocks
from logitd.core.threads import map_threads
from logitd.model.columns.frame import ColumnSpec, Frame, has_text
from logitd.tables.storage.table import Part
from logitd.training.inputs.frames import column_frame, is_mapped, part_frame
from logitd.training.inputs.spill import Spill

Result = TypeVar("Result")
Shares = Sequence[Any]

# Shares of a job's memory: for the typed columns, their summaries, one design matrix, and the parts
# that are being worked on. The rest is for the vectors with one number a row, and for the solver.
FRAMES_SHARE = 1 / 10
SUMMARIES_SHARE = 1 / 20
BLOCKS_SHARE = 1 / 6
WORK_SHARE = 1 / 3
# Working on a part takes up to this many times its size. Counting words and their pairs does.
WORK_FACTOR = 25


class Shard:
    """One of `count` parts. With `keep`, cells are typed once and not again for each fold."""

    def __init__(self, part: Part, count: int, keep: bool, spill: Spill) -> None:
        self._part = part
        self._count = count
        self._keep = keep
        self._spill = spill
        self._kept: dict[tuple[str, ...], Frame] = {}
        self._last: tuple[Frame, Flags, Frame] | None = None
        self.first_row = part.first_row

    def hold(self, value: Result, share: float) -> Result:
        """On disk, unless the like of it from every part fits that share of the job's memory."""
        return self._spill.keep(value, share / self._count)

    def cells(self, name: str) -> pa.Array:
        return self._part.read([name]).column(0)

    def column(self, spec: ColumnSpec) -> Any:
        for frame in self._kept.values() if spec.type == "numeric" else ():
            if frame.numbers and spec.name in frame.numbers.names:
                return frame.columns[spec.name]
        return column_frame(self._part, [spec]).columns[spec.name]

    def frame(self, specs: tuple[ColumnSpec, ...], rows: Flags | None = None) -> Frame:
        names = tuple([spec.name for spec in specs])  # A job reads each feature in one way.
        if (frame := self._kept.get(names)) is None:
            frame = part_frame(self._part, specs)
            if self._keep or is_mapped(frame):
                # Other columns are no larger than the part, whose size `keep` has allowed for.
                frame = self.hold(frame, FRAMES_SHARE) if has_text(specs) else frame
                self._kept[names] = frame
        if rows is None or rows.all():
            return frame
        # A split's rows are summarized and then encoded, and one copy of them serves for both.
        last, self._last = self._last, None
        if last and last[0] is frame and np.array_equal(last[1], rows):
            return last[2]
        taken = frame.take(np.flatnonzero(rows))
        self._last = (frame, rows, taken) if self._keep and frame.numbers else None
        return taken


class Shards(ABC):
    """Functions are called as `function(shard, share, *args)`, with one share for each part."""

    def __init__(self, parts: Sequence[Part]) -> None:
        self._parts = parts

    def split(self, values: NDArray[Any]) -> list[NDArray[Any]]:
        """Each part's share of a vector over the whole table."""
        return [values[part.first_row : part.first_row + part.rows] for part in self._parts]

    def by_dataset(self, shares: Shares) -> list[list[Any]]:
        """The parts' shares, in a list for each dataset of a stack."""
        runs = groupby(zip(self._parts, shares, strict=True), lambda pair: pair[0].path.parent)
        return [[share for _, share in run] for _, run in runs]

    def column(self, spec: ColumnSpec) -> list[Any]:
        """Each part's values of one column."""
        return self.map(Shard.column, [spec] * len(self._parts))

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
        sizes, spill = [part.path.stat().st_size for part in parts], Spill(scratch, memory)
        keep = sum(sizes) < FRAMES_SHARE * memory
        self._shards = [Shard(part, len(parts), keep, spill) for part in parts]
        self._at_once = int(np.clip(WORK_SHARE * memory / WORK_FACTOR / max(sizes), 1, len(parts)))

    def map(self, function: Callable[..., Result], shares: Shares, *args: Any) -> list[Result]:
        pairs = list(zip(self._shards, shares, strict=True))
        results: list[Result] = []
        for start in range(0, len(pairs), self._at_once):
            some = pairs[start : start + self._at_once]
            results += map_threads(lambda pair: function(*pair, *args), some)
        return results

    def blocks(self, function: Callable[..., Block], shares: Shares, *args: Any) -> Blocks:
        def held_block(shard: Shard, share: Any) -> Block:
            return shard.hold(function(shard, share, *args), BLOCKS_SHARE)

        return LocalBlocks(self.map(held_block, shares))
