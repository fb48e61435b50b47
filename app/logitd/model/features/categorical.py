"""A category: one term a level. A level that training never saw scores as the training average."""

from collections.abc import Sequence
from functools import cached_property
from heapq import nlargest
from typing import Any, Self

import numpy as np

from logitd.core.arrays import Floats, Integers
from logitd.model.columns.frame import ColumnSpec
from logitd.model.columns.level_counts import LevelCounts, count_levels, merge_levels
from logitd.model.columns.levels import Levels, level_index
from logitd.model.features.base import (
    CellScorer,
    Coding,
    Regressor,
    Score,
    Spec,
    Storage,
    WarnedRows,
    WarningCode,
    as_scores,
    require,
)
from logitd.model.features.indicators import Indicators
from logitd.schemas.models import FeatureInfo
from logitd.tables.cells.cells import level_key

MISSING_LEVEL = "(missing)"
LEVELS_LISTED = 100
# Cells are remembered as they were sent, up to this many for a feature and this long each.
CELLS_REMEMBERED = 1_000
LONGEST_REMEMBERED = 100


class Categorical(Spec, frozen=True, tag="categorical"):
    levels: tuple[str, ...]
    indicators: Indicators
    """For the levels, and after them for missing if training saw that."""

    def __post_init__(self) -> None:
        extra = len(self.indicators.shares) - len(self.levels)
        require(extra in (0, 1), "the shares do not match the levels")
        require(len(self.index) == len(self.levels), "a level is given twice")

    read_array = staticmethod(Levels.of_array)
    read_cells = staticmethod(Levels.of_cells)
    summarize = staticmethod(count_levels)

    @classmethod
    def fit(cls, spec: ColumnSpec, parts: Sequence[LevelCounts], coding: Coding) -> Self:
        counts = merge_levels(parts)
        flagged = counts.missing > 0 or not counts.levels
        weights = np.append(counts.weights, counts.missing or 1) if flagged else counts.weights
        # A fold may lack the level that was asked for. Its choice there changes no probability.
        reference = find_level(coding.reference_level, spec, counts.index, flagged) or 0
        return cls(spec, tuple(counts.levels), Indicators.fit(weights, coding, reference))

    @cached_property
    def index(self) -> dict[str, int]:
        return level_index(self.levels, self.plan.spelling)

    @property
    def flagged(self) -> bool:
        return len(self.indicators.shares) > len(self.levels)

    @property
    def missing_position(self) -> int:
        """That of the missing level if there is one, and else that of the average."""
        return len(self.levels)

    @property
    def reference_level(self) -> str:
        position = self.indicators.reference
        return self.levels[position] if position < len(self.levels) else MISSING_LEVEL

    def positions(self, values: Levels) -> Integers:
        return values.recode(self.index, self.missing_position, self.indicators.average)

    def layout(self) -> list[tuple[Storage, int]]:
        return [("codes", self.indicators.width)]

    def terms(self) -> list[Regressor]:
        name = self.plan.name
        terms = [Regressor(f"{name}={level}", (name,), "level") for level in self.levels]
        if self.flagged:
            terms.append(Regressor(f"{name}={MISSING_LEVEL}", (name,), "missing"))
        return self.indicators.with_terms(terms)

    def encode(self, values: Levels) -> list[Any]:
        return [self.indicators.codes(self.positions(values))]

    def scores(self, values: Levels, b: Floats) -> tuple[Floats, WarnedRows]:
        average = self.indicators.average
        # Scoring the distinct levels first leaves one pass over the rows.
        positions = [self.index.get(key, average) for key in values.keys]
        table = self.indicators.table(b).take([*positions, self.missing_position], axis=1)
        warnings: WarnedRows = {}
        if average in positions:
            warnings["unseen_level"] = values.recode(self.index, missing=0) < 0
        if not self.flagged:
            warnings["imputed"] = values.missing
        return table.take(values.codes, axis=1), warnings

    def scorer(self, b: Floats) -> CellScorer:
        name, spelling, flagged = self.plan.name, self.plan.spelling, self.flagged
        scores, index = as_scores(self.indicators.table(b)), self.index
        remembered: dict[str, Score] = {}

        def score(cell: object, warnings: list[tuple[WarningCode, str]]) -> Score:
            if type(cell) is str and cell in remembered:
                return remembered[cell]
            key = level_key(cell, spelling, name)
            if key is None:
                if not flagged:
                    warnings.append(("imputed", name))
                return scores[len(index)]
            if key not in index:
                warnings.append(("unseen_level", name))
                return scores[-1]
            short = type(cell) is str and len(cell) <= LONGEST_REMEMBERED
            if short and len(remembered) < CELLS_REMEMBERED:
                remembered[str(cell)] = scores[index[key]]
            return scores[index[key]]

        return score

    def baseline(self, b: Floats) -> Floats:
        return self.indicators.table(b)[:, -1]

    def contrasts(self, b: Floats) -> Floats:
        return self.indicators.contrasts(b)

    def info(self) -> FeatureInfo:
        shares = self.indicators.shares
        commonest = nlargest(LEVELS_LISTED, range(len(self.levels)), shares.__getitem__)
        levels = [self.levels[position] for position in commonest]
        return FeatureInfo(
            name=self.plan.name, type="categorical", typical=next(iter(levels), None), levels=levels
        )


def find_level(
    level: str | None, spec: ColumnSpec, index: dict[str, int], flagged: bool
) -> int | None:
    key = level_key(level, spec.spelling)
    if key == MISSING_LEVEL and flagged and key not in index:
        return len(index)
    return None if key is None else index.get(key)
