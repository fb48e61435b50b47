"""Levels counted part by part, and then merged."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from logitd.core.arrays import Floats, class_totals
from logitd.model.columns.bands import in_order
from logitd.model.columns.levels import Levels


@dataclass(frozen=True)
class LevelCounts:
    levels: Sequence[str]
    keys: Sequence[str]
    weights: Floats
    missing: float

    @cached_property
    def index(self) -> dict[str, int]:
        return {key: position for position, key in enumerate(self.keys)}


def count_levels(values: Levels, weights: Floats | None) -> LevelCounts:
    totals = class_totals(values.codes + 1, len(values.levels) + 1, weights).astype(float)
    return LevelCounts(values.levels, values.keys, totals[1:], float(totals[0]))


def merge_levels(parts: Sequence[LevelCounts], first: Sequence[str | None] = ()) -> LevelCounts:
    """One level for each key that has weight, in its commonest spelling, in order.

    The keys in `first` come before the others.
    """
    spelt: dict[str, float] = {}
    keys: dict[str, str] = {}
    for part in parts:
        keys.update(zip(part.levels, part.keys, strict=True))
        for level, weight in zip(part.levels, part.weights.tolist(), strict=True):
            if weight > 0:
                spelt[level] = spelt.get(level, 0.0) + weight
    shown: dict[str, str] = {}
    totals: dict[str, float] = {}
    for level, weight in spelt.items():
        key = keys[level]
        rival = shown.setdefault(key, level)
        # A tie goes by the spelling, so that the order of the rows does not matter.
        if weight > spelt[rival] or (weight == spelt[rival] and level < rival):
            shown[key] = level
        totals[key] = totals.get(key, 0.0) + weight
    levels = [shown.pop(key) for key in first if key in shown]
    levels += in_order(shown.values())
    ordered = [keys[level] for level in levels]
    weights = np.array([totals[key] for key in ordered], float)
    return LevelCounts(levels, ordered, weights, sum(part.missing for part in parts))
