"""The loss of given coefficients on rows that they were not fitted to."""

from logitd.core.arrays import Floats
from logitd.core.design.blocks import Block, Blocks
from logitd.core.objective.losses import loss_for


def held_out_loss(blocks: Blocks, theta: Floats) -> tuple[float, float]:
    """The weighted mean log loss, and the rows' total weight."""
    total, weight = blocks.sum(_loss_and_weight, theta)
    return float(total / weight), float(weight)


def _loss_and_weight(block: Block, theta: Floats) -> tuple[float, float]:
    loss = loss_for(max(len(theta), 2))
    losses, _ = loss.losses_and_residuals(block.scores(theta), block.labels)
    weight = block.rows if block.weights is None else block.weights.sum()
    return block.weighted(losses).sum(), weight
