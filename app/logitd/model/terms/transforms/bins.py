"""Bands of a number, closed on the left, with a coefficient each. Missing is a band of its own."""

from itertools import pairwise
from typing import Any, Self

import numpy as np

from logitd.model.base import require
from logitd.model.features.base import MISSING_LEVEL, Variable
from logitd.model.terms.factor import ONE, Entry, Factor, Inputs
from logitd.model.terms.operations import BATCH, Operations
from logitd.model.terms.plain import Indicators
from logitd.model.terms.transforms.transform import TrainingColumn, Transform, is_rising, shown

MOST_EDGES = 100


class Bins(Indicators, Transform, frozen=True, tag="bins"):
    edges: tuple[float, ...]

    usage = f'"bins", or {{"bins": [6, 12]}}, with 1 to {MOST_EDGES} edges in rising order'
    regressor_kind = "band"
    codes_missing = True

    def __post_init__(self) -> None:
        super().__post_init__()
        require(is_rising(self.edges), "the edges do not rise")
        require(len(self.shares) - len(self.edges) in (1, 2), "the shares do not match the bands")

    @staticmethod
    def accepts(argument: Any) -> bool:
        if argument is None:  # Training then chooses the edges, and gives them to `fit`.
            return True
        return type(argument) is tuple and 1 <= len(argument) <= MOST_EDGES and is_rising(argument)

    @classmethod
    def fit(cls, column: TrainingColumn, argument: Any) -> Self:
        values, weights = column.read()
        missing = np.isnan(values)
        bands = BATCH.bin(values[~missing], argument)
        totals = np.bincount(bands, weights[~missing], len(argument) + 1)
        # A band with no row could have no estimate. It joins the one below, or else the next.
        kept = np.flatnonzero(totals) if totals.any() else np.zeros(1, int)
        totals = totals[kept]
        if column.feature.flagged:
            totals = np.append(totals, weights[missing].sum())
        shares = tuple((totals / totals.sum()).tolist())
        edges = tuple(argument[band - 1] for band in kept[1:])
        return cls(column.feature.spec.name, 0, shares, 0, column.drops_reference, edges)

    @property
    def flagged(self) -> bool:
        return len(self.shares) > len(self.edges) + 1

    def suits(self, variable: Variable) -> bool:
        return variable.kind == "number" and variable.flagged == self.flagged

    def labels(self, variable: Variable) -> list[str]:
        ends = ["-inf", *map(shown, self.edges), "inf"]
        bands = [f"[{low}, {high})".replace("[-inf", "(-inf") for low, high in pairwise(ends)]
        return bands + [MISSING_LEVEL] * self.flagged

    def entries(self, inputs: Inputs, ops: Operations) -> list[Entry]:
        values = inputs[self.column]
        band = ops.bin(values[self.variable], self.edges)
        if self.flagged:
            # The was-missing variable comes next. In an explanation's base it is a share, below 1.
            missing = ops.bin(values[self.variable + 1], (1.0,))
            band = band + missing * (len(self.edges) + 1 - band)
        return [(band, ONE)]

    scorer = Factor.scorer
