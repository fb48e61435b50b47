"""A category: each row's position among the levels that training saw."""

from collections.abc import Sequence
from functools import cached_property
from heapq import nlargest
from typing import Any, Self

import numpy as np

from logitd.model.base import require, require_shares
from logitd.model.columns.frame import ColumnSpec
from logitd.model.columns.level_counts import LevelCounts, count_levels, merge_levels
from logitd.model.columns.levels import Levels, level_index
from logitd.model.features.base import (
    MISSING_LEVEL,
    CellReader,
    Feature,
    RowWarnings,
    Variable,
    WarnedRows,
)
from logitd.schemas.models import FeatureInfo
from logitd.tables.cells.cells import level_key

LEVELS_LISTED = 100
# Cells are remembered as they were sent, up to this many for a feature and this long each.
CELLS_REMEMBERED = 1_000
LONGEST_REMEMBERED = 100


class Categorical(Feature, frozen=True, tag="categorical"):
    levels: tuple[str, ...]
    shares: tuple[float, ...]
    """For the levels, and after them for missing if training saw that."""
    reference: int

    def __post_init__(self) -> None:
        require_shares(self.shares, self.reference)
        require(len(self.shares) - len(self.levels) in (0, 1), "the shares do not match the levels")
        require(len(self.index) == len(self.levels), "a level is given twice")

    read_array = staticmethod(Levels.of_array)
    read_cells = staticmethod(Levels.of_cells)
    summarize = staticmethod(count_levels)

    @classmethod
    def fit(
        cls, spec: ColumnSpec, parts: Sequence[LevelCounts], reference: str | None, _: float, /
    ) -> Self:
        declared = [level_key(level, spec.spelling) for level in spec.spelling.order]
        counts = merge_levels(parts, declared)
        flagged = counts.missing > 0 or not counts.levels
        weights = np.append(counts.weights, counts.missing or 1) if flagged else counts.weights
        # A fold may lack the level that was asked for. Its choice there changes no probability.
        position = find_level(reference, spec, counts.index, flagged) or 0
        return cls(spec, tuple(counts.levels), tuple((weights / weights.sum()).tolist()), position)

    @cached_property
    def index(self) -> dict[str, int]:
        return level_index(self.levels, self.spec.spelling)

    @property
    def flagged(self) -> bool:
        return len(self.shares) > len(self.levels)

    @property
    def missing_position(self) -> int:
        """That of the missing level if there is one, and else that of an unseen level."""
        return len(self.levels)

    @property
    def reference_level(self) -> str:
        return self.variables()[0].levels[self.reference]

    def variables(self) -> list[Variable]:
        levels = (*self.levels, MISSING_LEVEL) if self.flagged else self.levels
        return [Variable(self.spec.name, "level", 0, 1, levels, self.shares, self.reference)]

    def evaluate(self, values: Levels, warnings: WarnedRows | None) -> list[Any]:
        if warnings is not None:
            if not all(key in self.index for key in values.keys):
                warnings["unseen_level", self.spec.name] = values.recode(self.index, missing=0) < 0
            if not self.flagged:
                warnings["imputed", self.spec.name] = values.missing
        return [values.recode(self.index, self.missing_position, len(self.shares))]

    def cell_reader(self) -> CellReader:
        name, spelling, index = self.spec.name, self.spec.spelling, self.index
        remembered: dict[str, tuple[int]] = {}

        def read(cell: object, warnings: RowWarnings) -> tuple[int]:
            if type(cell) is str and cell in remembered:
                return remembered[cell]
            key = level_key(cell, spelling, name)
            if key is None:
                if not self.flagged:
                    warnings.append(("imputed", name))
                return (self.missing_position,)
            if key not in index:
                warnings.append(("unseen_level", name))
                return (len(self.shares),)
            short = type(cell) is str and len(cell) <= LONGEST_REMEMBERED
            if short and len(remembered) < CELLS_REMEMBERED:
                remembered[str(cell)] = (index[key],)
            return (index[key],)

        return read

    def average(self) -> list[Any]:
        return [np.array([len(self.shares)])]

    def info(self) -> FeatureInfo:
        commonest = nlargest(LEVELS_LISTED, range(len(self.levels)), self.shares.__getitem__)
        levels = [self.levels[position] for position in commonest]
        return FeatureInfo(
            name=self.spec.name, type="categorical", typical=next(iter(levels), None), levels=levels
        )


def find_level(
    level: str | None, spec: ColumnSpec, index: dict[str, int], flagged: bool
) -> int | None:
    key = level_key(level, spec.spelling)
    if key == MISSING_LEVEL and flagged and key not in index:
        return len(index)
    return None if key is None else index.get(key)
