"""Labelled rows in blocks. Solvers see the data only through `Blocks`, wherever it is kept."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Any, Protocol, TypeVar

import numpy as np

from logitd.core.arrays import Floats, Integers, Rows
from logitd.core.design.matrix import Matrix
from logitd.core.threads import feed_threads, map_threads

Item = TypeVar("Item")
Result = TypeVar("Result")

# A slice stays in cache between the product that scores it and the one that makes the gradient.
SLICE_ENTRIES = 2**19
MOST_SLICE_ROWS = 2**17
# Short columns are slow to work on. A long table can afford slices that are larger than the cache.
FEWEST_SLICE_ROWS = range(700, 1400)
# NumPy keeps the interpreter lock during a product with up to this many results, however long.
LOCKED_RESULTS = 500


@dataclass(frozen=True)
class Block:
    matrix: Matrix
    labels: Integers
    """Class indices. Of two classes, 1 is the positive one."""
    weights: Floats | None = None
    offset: Floats | None = None
    """Added to the first score."""
    memo: dict[str, Any] = field(default_factory=dict, repr=False, compare=False)
    """Where one pass may leave values for the next, which must be able to do without them."""

    @staticmethod
    def stack(blocks: Sequence["Block"]) -> "Block":
        if len(blocks) == 1:
            return blocks[0]
        weights = [block.weights for block in blocks if block.weights is not None]
        offsets = [block.offset for block in blocks if block.offset is not None]
        return Block(
            Matrix.stack([block.matrix for block in blocks]),
            np.concatenate([block.labels for block in blocks]),
            np.concatenate(weights) if weights else None,
            np.concatenate(offsets) if offsets else None,
        )

    @property
    def rows(self) -> int:
        return len(self.labels)

    def take(self, rows: Rows) -> "Block":
        return Block(
            self.matrix.take(rows),
            self.labels[rows],
            None if self.weights is None else self.weights[rows],
            None if self.offset is None else self.offset[rows],
        )

    def moves(self, step: Floats) -> Floats:
        """How a step of [k, 1 + p], intercept first, changes the scores: [k, n]."""
        moves = self.matrix.times(step[:, 1:])
        moves += step[:, :1]
        return moves

    def scores(self, theta: Floats) -> Floats:
        scores = self.moves(theta)
        if self.offset is not None:
            scores[0] += self.offset
        return scores

    def weighted(self, values: Floats) -> Floats:
        """Values with one entry a row along their last axis, times the rows' weights."""
        return values if self.weights is None else values * self.weights


class Blocks(Protocol):
    """Functions are called as `function(block, *args)`, on blocks of any size, in any process."""

    @property
    def rows(self) -> int: ...

    def sum(self, function: Callable[..., Result], *args: Any) -> Result:
        """The results added in row order. Each supports `+`, or is a plain tuple of such."""

    def map(self, function: Callable[..., Result], *args: Any) -> list[Result]:
        """The results in row order."""

    def take(self, rows: Integers) -> Block:
        """These rows, which are given in rising order, in this process's memory."""


class LocalBlocks:
    """Blocks in this process's memory, or mapped into it, worked on by its threads."""

    def __init__(self, blocks: Sequence[Block]) -> None:
        self._blocks = tuple(blocks)
        self.rows = sum(block.rows for block in blocks)
        fewest = min(max(self.rows // 16, FEWEST_SLICE_ROWS.start), FEWEST_SLICE_ROWS.stop)
        self._slices = tuple(
            one for block in blocks if block.rows for one in _slices(block, fewest)
        )

    def sum(self, function: Callable[..., Result], *args: Any) -> Result:
        return sum_threads(lambda block: function(block, *args), self._slices)

    def map(self, function: Callable[..., Result], *args: Any) -> list[Result]:
        return map_threads(lambda block: function(block, *args), self._slices)

    def take(self, rows: Integers) -> Block:
        return take_across(self._blocks, rows)


@dataclass(frozen=True)
class Largest:
    """A result whose sum over blocks is its maximum, entry by entry."""

    value: Any

    def __add__(self, other: "Largest") -> "Largest":
        return Largest(np.maximum(self.value, other.value))


def take_across(parts: Sequence[Block | Blocks], rows: Integers) -> Block:
    """`rows` are numbered through all the parts, and given in rising order."""
    starts = [0, *accumulate(part.rows for part in parts[:-1])]
    located = zip(parts, np.split(rows, np.searchsorted(rows, starts[1:])), starts, strict=True)
    return Block.stack([part.take(share - start) for part, share, start in located])


def add(left: Any, right: Any) -> Any:
    """The sum of two results of a function on blocks."""
    return tuple(map(add, left, right)) if isinstance(left, tuple) else left + right


def sum_threads(function: Callable[[Item], Result], items: Sequence[Item]) -> Result:
    """The results added in the order of the items, as they come."""
    total: list[Result] = []

    def include(result: Result) -> None:
        total.append(add(total.pop(), result) if total else result)

    feed_threads(function, items, include)
    return total[0]


def _slices(block: Block, fewest: int) -> list[Block]:
    matrix = block.matrix
    row_entries = max(matrix.entries / block.rows, 1)
    rows = min(max(SLICE_ENTRIES / row_entries, fewest), MOST_SLICE_ROWS)
    # Each slice returns a whole gradient, which must stay small beside the slice itself.
    rows = max(rows, 8 * matrix.width / row_entries)
    if block.rows <= max(rows, 2 * LOCKED_RESULTS + 1):
        return [block]
    count = min(2 * math.ceil(block.rows / rows / 2), block.rows // (LOCKED_RESULTS + 1))
    edges = [block.rows * index // count for index in range(count + 1)]
    return [block.take(slice(start, stop)) for start, stop in pairwise(edges)]
