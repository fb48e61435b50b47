"""Narrows a separation down to a few columns that cause it.

Once classes are told apart without error, every column can be tilted a little for free, so all
estimates are unbounded. Naming them all would hide the one that gives the answer away.
"""

from dataclasses import replace

import numpy as np

from logitd.core.arrays import Floats, Integers
from logitd.core.design.columns import spans
from logitd.core.inference.separation import diverging_margins
from logitd.core.objective.hessian import LARGEST_HESSIAN, Hessians
from logitd.core.objective.objective import Objective
from logitd.core.problem import Separation
from logitd.core.solvers.exact.descent import Iterations, descend
from logitd.core.solvers.exact.newton import Newton


def separating_features(objective: Objective, theta: Floats, separation: Separation) -> Separation:
    """The fewest of the strongest features that separate as many rows as all of them do."""
    features = _features(objective, separation)
    if len(features) < 2 or theta.size > LARGEST_HESSIAN:
        return separation
    sizes = theta[:, 1:] * objective.stats.deviation * separation.unbounded[:, 1:]
    effects = np.square(sizes).sum(axis=0)
    features.sort(key=lambda columns: -effects[columns].sum())
    everything = _separated(objective, theta)

    def separating_columns(count: int) -> tuple[int, ...]:
        columns = np.sort(np.concatenate(features[:count]))
        part = objective.restricted(columns)
        start = part.evaluate(part.base_rates())
        run = descend(part, Newton(part, Hessians()), start, Iterations(60))
        if run.separation is None or _separated(part, run.point.theta) < everything:
            return ()
        return tuple(columns[list(run.separation.columns)].tolist())

    too_few, enough, columns = 0, len(features), separation.columns
    while enough - too_few > 1 + too_few // 4:
        count = min(max(2 * too_few, 1), (too_few + enough) // 2)
        if found := separating_columns(count):
            enough, columns = count, found
        else:
            too_few = count
    return replace(separation, columns=columns)


def _separated(objective: Objective, theta: Floats) -> int:
    step = Newton(objective, Hessians()).step(objective.evaluate(theta), 0.0)
    return diverging_margins(objective, theta, step)


def _features(objective: Objective, separation: Separation) -> list[Integers]:
    """The named columns, with the levels of each coded feature kept together."""
    named, found = np.array(separation.columns, np.intp), objective.stats
    feature = np.arange(len(objective.stats.mean))
    for span in spans(found.layout.levels, found.dense_width):
        feature[span] = span.start
    return [named[feature[named] == one] for one in np.unique(feature[named])]
