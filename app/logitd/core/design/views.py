"""Blocks seen through a change that is made on the fly, so that the data is never copied whole."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

from logitd.core.arrays import Integers
from logitd.core.design.blocks import Block, Blocks, Result, add


@dataclass(frozen=True)
class Changed:
    blocks: Blocks
    change: Callable[[Block], Block]

    @property
    def rows(self) -> int:
        return self.blocks.rows

    def sum(self, function: Callable[..., Result], *args: Any) -> Result:
        total: Result = self.blocks.sum(_on_changed, self.change, function, *args)
        return total

    def map(self, function: Callable[..., Result], *args: Any) -> list[Result]:
        return self.blocks.map(_on_changed, self.change, function, *args)

    def take(self, rows: Integers) -> Block:
        return self.change(self.blocks.take(rows))


@dataclass(frozen=True)
class Chunked:
    """No function sees more than `size` rows, which bounds its scores when classes are many."""

    blocks: Blocks
    size: int

    @property
    def rows(self) -> int:
        return self.blocks.rows

    def sum(self, function: Callable[..., Result], *args: Any) -> Result:
        total: Result = self.blocks.sum(_sum_chunks, self.size, function, *args)
        return total

    def map(self, function: Callable[..., Result], *args: Any) -> list[Result]:
        nested = self.blocks.map(_map_chunks, self.size, function, *args)
        return [result for results in nested for result in results]

    def take(self, rows: Integers) -> Block:
        return self.blocks.take(rows)


def select_columns(block: Block, columns: Integers) -> Block:
    return replace(block, matrix=block.matrix.select(columns))


def _on_changed(
    block: Block, change: Callable[[Block], Block], function: Callable[..., Result], *args: Any
) -> Result:
    return function(change(block), *args)


def _sum_chunks(block: Block, size: int, function: Callable[..., Result], *args: Any) -> Result:
    total: Result = reduce(add, (function(chunk, *args) for chunk in _chunks(block, size)))
    return total


def _map_chunks(
    block: Block, size: int, function: Callable[..., Result], *args: Any
) -> list[Result]:
    return [function(chunk, *args) for chunk in _chunks(block, size)]


def _chunks(block: Block, size: int) -> list[Block]:
    if block.rows <= size:
        return [block]
    return [block.take(slice(start, start + size)) for start in range(0, block.rows, size)]
