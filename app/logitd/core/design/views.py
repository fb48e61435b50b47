"""Blocks that are changed or joined on the fly, so that the data is never copied whole."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

from logitd.core.arrays import Integers
from logitd.core.design.blocks import Block, Blocks, Result, add, take_across

Change = Callable[[Block], Block] | None


@dataclass(frozen=True)
class Transformed:
    blocks: Blocks
    change: Change = None
    most_rows: int = sys.maxsize
    """That a function sees at once, which bounds its scores when classes are many."""

    @property
    def rows(self) -> int:
        return self.blocks.rows

    def sum(self, function: Callable[..., Result], *args: Any) -> Result:
        total: Result = self.blocks.sum(_sum, self.change, self.most_rows, function, *args)
        return total

    def map(self, function: Callable[..., Result], *args: Any) -> list[Result]:
        nested = self.blocks.map(_map, self.change, self.most_rows, function, *args)
        return [result for results in nested for result in results]

    def take(self, rows: Integers) -> Block:
        block = self.blocks.take(rows)
        return self.change(block) if self.change else block


@dataclass(frozen=True)
class Stacked:
    """The rows of each part, one part after another. None is empty."""

    parts: tuple[Blocks, ...]

    @property
    def rows(self) -> int:
        return sum(part.rows for part in self.parts)

    def sum(self, function: Callable[..., Result], *args: Any) -> Result:
        total: Result = reduce(add, (part.sum(function, *args) for part in self.parts))
        return total

    def map(self, function: Callable[..., Result], *args: Any) -> list[Result]:
        return [result for part in self.parts for result in part.map(function, *args)]

    def take(self, rows: Integers) -> Block:
        return take_across(self.parts, rows)


def select_columns(block: Block, columns: Integers) -> Block:
    return replace(block, matrix=block.matrix.select(columns))


def _sum(block: Block, change: Change, size: int, function: Callable[..., Any], *args: Any) -> Any:
    return reduce(add, (function(each, *args) for each in _changed(block, change, size)))


def _map(block: Block, change: Change, size: int, function: Callable[..., Any], *args: Any) -> Any:
    return [function(each, *args) for each in _changed(block, change, size)]


def _changed(block: Block, change: Change, size: int) -> Iterator[Block]:
    for start in range(0, block.rows, size):
        part = block if block.rows <= size else block.take(slice(start, start + size))
        yield change(part) if change else part
