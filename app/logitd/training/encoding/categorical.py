"""Counting levels, and fitting a categorical feature."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from logitd.core.arrays import Floats
from logitd.errors import Refusal
from logitd.model.features.categorical import MISSING_LEVEL, Categorical
from logitd.model.frame import Plan
from logitd.model.levels import Levels, level_index, natural_key
from logitd.schemas.base import suggestion
from logitd.tables.cells import level_key, quoted
from logitd.training.encoding.coding import Coding

LEVELS_SEARCHED = 1_000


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
    bins = np.add(values.codes, 1, dtype=np.intp)
    totals = np.bincount(bins, weights, len(values.levels) + 1).astype(float)
    return LevelCounts(values.levels, values.keys, totals[1:], float(totals[0]))


def merge_levels(parts: Sequence[LevelCounts]) -> LevelCounts:
    """One level for each key that has weight, in its commonest spelling, in natural order."""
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
    levels = sorted(shown.values(), key=natural_key)
    ordered = [keys[level] for level in levels]
    weights = np.array([totals[key] for key in ordered], float)
    return LevelCounts(levels, ordered, weights, sum(part.missing for part in parts))


def fit(plan: Plan, parts: Sequence[LevelCounts], coding: Coding) -> Categorical:
    counts = merge_levels(parts)
    flagged = counts.missing > 0 or not counts.levels
    weights = np.append(counts.weights, counts.missing or 1) if flagged else counts.weights
    # A fold may lack the level that was asked for. Its choice there changes no probability.
    reference = _find_level(coding.reference_level, plan, counts.index, flagged) or 0
    return Categorical(plan, tuple(counts.levels), coding.indicators(weights, reference))


def check_reference(plan: Plan, level: str, levels: Sequence[str], flagged: bool) -> None:
    if _find_level(level, plan, level_index(levels, plan.spelling), flagged) is None:
        known = ", ".join(map(quoted, levels[:10]))
        hint = suggestion(level, levels[:LEVELS_SEARCHED]) or f" It has {known}."
        detail = f"`reference_levels`: {quoted(plan.name)} has no level {quoted(level)}.{hint}"
        raise Refusal("invalid_parameter", detail, column=plan.name)


def _find_level(level: str | None, plan: Plan, index: dict[str, int], flagged: bool) -> int | None:
    key = level_key(level, plan.spelling)
    if key == MISSING_LEVEL and flagged and key not in index:
        return len(index)
    return None if key is None else index.get(key)
