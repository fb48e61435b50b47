"""`alpha: cv`: the strength of the penalty that gives the lowest log loss on held-out rows."""

import math
from dataclasses import replace

import numpy as np

from logitd.core.arrays import Integers
from logitd.core.objective.objective import held_out_loss
from logitd.core.path import alpha_grid, solve_path
from logitd.core.problem import Controls
from logitd.schemas.reports.curves import AlphaPath, PathPoint
from logitd.training.fitting.design import Design, design_of
from logitd.training.inputs.splits import Split, kfold
from logitd.training.monitor import Monitor

# Weaker penalties fit ever more slowly, so the path ends once it has clearly begun to overfit.
# The more rows are held out, the smaller the rise of their loss that shows it.
FEWEST_ROWS = 200
RISE_AT_FEWEST = 0.25
LEAST_RISE = 0.005
# Unless `folds` is given, as few folds are used as hold out this many rows of the rarer classes.
ENOUGH_EVENTS = 2000
# Inside a validation split, this many will always do.
NESTED_EVENTS = 100


def choose_alpha(design: Design, monitor: Monitor, nested: bool) -> AlphaPath | None:
    """None if alpha is not to be chosen, or if there are too few rows to choose it."""
    if design.params.alpha != "cv" or not (splits := _splits(design, nested)):
        return None
    progress, alphas = monitor.stage("choosing_alpha"), alpha_grid(design.problem)
    folds = []
    for number, split in enumerate(splits):
        progress(number / len(splits))
        # A fold's penalty weighs as much against its summed loss as the final fit's will.
        scale = design.selection.weight / split.train.weight
        folds.append(_fold_path(design, split, [alpha * scale for alpha in alphas]))
        alphas = alphas[: len(folds[-1])]
    losses, sizes, nonzero = np.array([fold[: len(alphas)] for fold in folds]).T
    means = np.average(losses, axis=1, weights=sizes)
    errors = losses.std(axis=1) / np.sqrt(max(len(folds) - 1, 1))
    items = [
        PathPoint(alpha=alpha, log_loss=mean, std_error=error if folds[1:] else None, nonzero=count)
        for alpha, mean, error, count in zip(alphas, means, errors, nonzero.mean(1), strict=True)
    ]
    return AlphaPath(alpha=alphas[means.argmin()], items=items)


def _splits(design: Design, nested: bool) -> list[Split]:
    splits = kfold(design.data.outcomes, design.selection, design.params)
    if not nested and "folds" in design.params.model_fields_set:
        return splits
    counts, events = np.bincount(design.labels), NESTED_EVENTS if nested else ENOUGH_EVENTS
    return splits[-math.ceil(events * design.params.folds / (counts.sum() - counts.max())) :]


def _fold_path(design: Design, split: Split, alphas: list[float]) -> list[tuple[float, float, int]]:
    """For each alpha: the held-out loss, the held-out weight, and the count of coefficients."""
    data = design.data
    if design.chosen or design.params.smooths:  # These terms have seen the held-out rows' target.
        design = design_of(data, split.train)
        problem = design.problem
    else:
        blocks = data.blocks(design.encoder, split.train, design.class_weights)
        problem = replace(design.problem, blocks=blocks)
    held_out = data.blocks(design.encoder, split.test, design.class_weights)
    rise = _clear_rise(data.outcomes.class_counts(split.test.rows))
    points: list[tuple[float, float, int]] = []
    for solution in solve_path(problem, alphas, Controls(seed=data.params.seed)):
        loss, weight = held_out_loss(held_out, problem.family, solution.theta)
        points.append((loss, weight, int(np.count_nonzero(solution.coefficients))))
        if held_out.rows >= FEWEST_ROWS and loss > (1 + rise) * min(points)[0]:
            break
    return points


def _clear_rise(counts: Integers) -> float:
    """As a share of the loss on so many rows of each class. Beside a rare class, the rows of the
    commonest do little to steady it."""
    rows = min(counts.sum(), 2 * (counts.sum() - counts.max()))
    return float(max(RISE_AT_FEWEST * FEWEST_ROWS / max(rows, FEWEST_ROWS), LEAST_RISE))
