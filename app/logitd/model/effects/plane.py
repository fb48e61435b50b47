"""A model's answers over two numeric features, with every other at its training average."""

from collections.abc import Sequence
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from logitd.core.arrays import Floats, Integers
from logitd.errors import Refusal
from logitd.model.features.numeric import Numeric
from logitd.model.model import Model
from logitd.model.prediction.links import decide
from logitd.tables.cells.cells import quoted

# Pairs among so many of the most important features are tried, each on a grid of this side.
TRIED_FEATURES, TRIED_SIDE = 5, 24
# A boundary that cuts off less of the plane than this is only a corner.
LEAST_SHARE = 0.05
# Points x classes x the terms that vary.
MOST_WORK = 20_000_000

Pair = tuple[Numeric, Numeric]


class Plane(NamedTuple):
    """Arrays end in [rows, columns], from the top left, over the features' training ranges."""

    labels: Integers
    probabilities: Floats


class Planes:
    def __init__(self, model: Model) -> None:
        self._model, encoder = model, model.encoder
        self._averages = {feature.spec.name: feature.average() for feature in encoder.features}
        self._terms = [
            (term, b := model.coefficients[:, span], term.scores(self._averages, b))
            for term, span in zip(encoder.terms, encoder.spans, strict=True)
        ]
        self._base = model.intercept[:, None] + sum(average for _, _, average in self._terms)

    def choose(self, ranked: Sequence[str], x: str | None, y: str | None) -> Pair:
        """For an axis that is not given, the first of the `ranked` features to show a boundary."""
        numeric = {
            feature.spec.name: feature
            for feature in self._model.encoder.features
            if isinstance(feature, Numeric) and feature.high > feature.low
        }
        for name in (x, y):
            if name is not None and name not in numeric:
                raise Refusal(
                    "invalid_parameter", f"{quoted(name)} is not a numeric feature that varies."
                )
        free = [name for name in dict.fromkeys([*ranked, *numeric]) if name in numeric]
        free = [name for name in free if name not in (x, y)][:TRIED_FEATURES]
        if x is None and y is None:
            names = sorted(combinations(free, 2), key=lambda pair: free.index(pair[1]))
        else:
            names = list(product(free if x is None else [x], free if y is None else [y]))
        if not (pairs := [(numeric[a], numeric[b]) for a, b in names if a != b]):
            raise Refusal("invalid_parameter", "A boundary needs two different numeric features.")
        return max(pairs, key=lambda pair: min(self._share_cut_off(pair), LEAST_SHARE))

    def over(self, pair: Pair, columns: int, rows: int) -> Plane:
        """On a coarser grid, if the model is very large."""
        model, names = self._model, {feature.spec.name for feature in pair}
        terms = [each for each in self._terms if any(f.column in names for f in each[0].factors)]
        work = columns * rows * len(model.classes) * (1 + len(terms))
        scale = min((MOST_WORK / work) ** 0.5, 1)
        shape = max(int(rows * scale), 2), max(int(columns * scale), 2)
        down, across = (np.indices(shape).reshape(2, -1) + 0.5) / np.array(shape)[:, None]
        inputs = dict(self._averages)
        for feature, along in zip(pair, (across, 1 - down), strict=True):
            values = feature.low * (1 - along) + feature.high * along
            inputs[feature.spec.name] = feature.evaluate(values, None)
        scores = np.repeat(self._base, len(down), axis=1)
        for term, b, average in terms:
            scores += term.scores(inputs, b) - average
        labels = decide(model.family, scores, model.threshold, model.decision_shift)
        return Plane(labels.reshape(shape), model.family.probabilities(scores).reshape(-1, *shape))

    def _share_cut_off(self, pair: Pair) -> float:
        labels = self.over(pair, TRIED_SIDE, TRIED_SIDE).labels
        return float(1 - np.bincount(labels.ravel()).max() / labels.size)
