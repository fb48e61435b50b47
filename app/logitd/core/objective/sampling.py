"""A weighted sample of rows whose objective stands in for the whole's.

Its fit gives a long table a start and a Hessian, which makes the whole fit up to 3 times as fast.
"""

from dataclasses import replace

import numpy as np

from logitd.core.arrays import Floats, Integers, stratified_rows
from logitd.core.design.blocks import Block, LocalBlocks
from logitd.core.design.columns import spans
from logitd.core.objective.objective import Objective

USUAL_ROWS = 20_000
FEWEST_ROWS = 6000
THINNING = 6
ROWS_PER_COLUMN = 50
# A uniform sample will do if no row carries more than this share of a column's variance.
LARGEST_SHARE = 0.01


def sample_size(objective: Objective) -> int:
    """0 if the table is too short to gain from a sample."""
    usual = min(max(objective.blocks.rows // THINNING, FEWEST_ROWS), USUAL_ROWS)
    size = max(usual, ROWS_PER_COLUMN * objective.free.shape[1])
    return size if THINNING * size <= objective.blocks.rows else 0


def sampled(objective: Objective, seed: int) -> Objective:
    """Rare classes, rare levels and far-out rows are drawn more often, and weighted back.

    That takes a pass, which a table with none of them is spared.
    """
    size, stats = sample_size(objective), objective.stats
    weights, squares = stats.class_weights, stats.mean_square
    uniform = uniform_sample(objective, size, seed)
    uneven = _uneven_columns(objective, uniform)
    if not len(uneven) and not stats.has_weights and weights.min() > 0.3 * weights.mean():
        return replace(objective, blocks=LocalBlocks([uniform]))
    del uniform
    by_column = np.zeros((1, len(squares)))
    by_column[0, uneven] = 1 / (squares[uneven] * len(uneven))
    per_class = size / (2 if len(uneven) else 1) / np.count_nonzero(weights)
    by_class = per_class / np.where(weights > 0, weights, np.inf)
    drawn = objective.blocks.map(_draw, by_column, by_class, seed)
    return replace(objective, blocks=LocalBlocks([Block.stack(drawn)]))


def uniform_sample(objective: Objective, size: int, seed: int) -> Block:
    """At most so many rows, weighted to stand for all."""
    rows, counts = stratified_rows(objective.blocks.rows, min(size, objective.blocks.rows), seed)
    block = objective.blocks.take(rows)
    return replace(block, weights=block.weighted(counts.astype(float)))


def _uneven_columns(objective: Objective, uniform: Block) -> Integers:
    """Those whose curvature rests on a few rows, in the sample or outside it."""
    stats, d = objective.stats, objective.stats.dense_width
    squares = uniform.matrix.dense - stats.mean[:d]
    squares *= squares
    expected = uniform.rows * stats.variance[:d]
    uneven = np.ones(len(stats.mean), bool)
    uneven[:d] = np.abs(squares.sum(axis=0) - expected) > 15 / uniform.rows**0.5 * expected
    uneven[:d] |= squares.max(axis=0) > LARGEST_SHARE * expected
    for span in spans(stats.layout.levels, d):
        shares = stats.mean[span]
        uneven[span] = shares.min(initial=1.0, where=shares > 0) * uniform.rows * LARGEST_SHARE < 1
    return np.flatnonzero(uneven & (stats.variance > 0))


def _draw(block: Block, by_column: Floats, by_class: Floats, seed: int) -> Block:
    # Over all rows the leverage averages 1.
    leverage = block.matrix.squared_times(by_column)[0]
    chances = np.minimum(block.weighted(1 + leverage) * by_class[block.labels], 1.0)
    rows = _systematic(chances, seed)
    drawn = block.take(rows)
    return replace(drawn, weights=drawn.weighted(1 / chances[rows]))


def _systematic(chances: Floats, seed: int) -> Integers:
    """Each row with its chance, and evenly over the block."""
    totals = np.cumsum(chances)
    first = np.random.default_rng([seed, len(chances)]).random()
    rows = totals.searchsorted(np.arange(first, totals[-1]), side="right")
    return rows[rows < len(totals)]
