"""A weighted sample of rows whose objective stands in for the whole's."""

from dataclasses import replace

import numpy as np

from logitd.core.arrays import Floats, Integers
from logitd.core.blocks import Block, LocalBlocks
from logitd.core.objective import Objective

LEAST_ROWS = 20_000
ROWS_PER_COLUMN = 50
# A uniform sample will do if no row or class would carry more than this share of any curvature.
LARGEST_SHARE = 0.02


def sample_size(objective: Objective) -> int:
    return max(LEAST_ROWS, ROWS_PER_COLUMN * objective.free.shape[1])


def sampled(objective: Objective, seed: int) -> Objective:
    """Rare classes, rare levels and far-out rows are drawn more often, and weighted back."""
    size, rows, found = sample_size(objective), objective.blocks.rows, objective.survey
    if _is_even(objective, size):
        edges = np.arange(size + 1) * rows // size
        block = objective.blocks.take(np.random.default_rng(seed).integers(edges[:-1], edges[1:]))
        block = replace(block, weights=np.diff(edges).astype(float))
    else:
        squares = found.variance + np.square(found.mean)
        by_column = np.divide(1, squares, out=np.zeros_like(squares), where=squares > 0)
        by_column /= max(np.count_nonzero(squares), 1)
        present = found.class_weights > 0
        by_class = size / 2 / present.sum() / np.where(present, found.class_weights, np.inf)
        block = Block.stack(objective.blocks.map(_draw, by_column, by_class, seed))
    return replace(objective, blocks=LocalBlocks([block]))


def _is_even(objective: Objective, size: int) -> bool:
    found, d = objective.survey, objective.survey.dense_width
    if found.has_weights or found.layout.sparse is not None:
        return False
    farthest = found.reach / np.maximum(found.variance[:d] + np.square(found.mean[:d]), 1e-300)
    rarest_level = found.mean[d:].min(initial=1.0, where=found.mean[d:] > 0)
    rarest_class = found.class_weights.min() / objective.weight
    return bool(
        max(farthest.max(initial=0.0), 1 / rarest_level) < LARGEST_SHARE * size
        and rarest_class > 0.3 / len(found.class_weights)
    )


def _draw(block: Block, by_column: Floats, by_class: Floats, seed: int) -> Block:
    # Over all rows the leverage averages 1.
    leverage = block.matrix.squared().times(by_column[None])[0]
    chances = np.minimum(block.weighted((1 + leverage) * by_class[block.labels]), 1.0)
    rows = _systematic(chances, seed)
    drawn = block.take(rows)
    return replace(drawn, weights=drawn.weighted(1 / chances[rows]))


def _systematic(chances: Floats, seed: int) -> Integers:
    """Each row with its chance, and evenly over the block."""
    ticks = np.floor(np.cumsum(chances) + np.random.default_rng([seed, len(chances)]).random())
    return np.flatnonzero(np.diff(ticks, prepend=0.0))
