"""Scores of rows that their fit never saw. Each split learns its own encoder and alpha."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from logitd.core.arrays import Flags, Floats, Integers
from logitd.core.curve import Curve
from logitd.core.problem import Controls
from logitd.core.solve import solve
from logitd.schemas.params import FIRST_ORDER
from logitd.training.fitting.alpha import choose_alpha
from logitd.training.fitting.design import Estimate, controls_of, design_of, estimate_of
from logitd.training.fitting.patience import rehearse
from logitd.training.fitting.starts import Start, start_for
from logitd.training.inputs.data import Data
from logitd.training.validation.splits import Split, holdout, kfold

# A split chooses its alpha on as few inner folds as hold out this many rows of the rarer classes.
INNER_EVENTS = 100


@dataclass(frozen=True)
class HeldOut:
    rows: Integers
    """Positions in the table. A row with a frequency weight may come once for each fold."""
    weights: Floats | None
    scores: Floats
    weighted_scores: Floats
    """Before the shift that undoes `class_weight`."""


def validation_splits(data: Data) -> list[Split]:
    if data.params.validation == "none":
        return []
    return (kfold if data.params.validation == "kfold" else holdout)(data, data.outcomes.everything)


def fold_numbers(splits: Sequence[Split], used: Flags) -> Integers | None:
    """For each row used, the split that holds it out, or -1."""
    if not splits:
        return None
    folds = np.full(len(used), -1, np.int8)
    for number, split in enumerate(splits):
        folds[split.test.rows] = number
    return folds[used]


def validate(
    data: Data,
    splits: Sequence[Split],
    final: Estimate,
    start: Start | None,
    progress: Callable[[float], None],
) -> HeldOut:
    params, solution = data.params, final.solution
    controls = controls_of(params)
    if solution.learning_rate is not None:
        controls = replace(
            controls, learning_rate=solution.learning_rate, schedule=solution.schedule
        )
    # An optimum does not depend on where the search for it began, so this start leaks nothing.
    is_exact = params.solver not in FIRST_ORDER and params.max_iter is params.tol is None
    if is_exact and solution.converged and params.penalty != "firth":
        start = Start(final.encoder, final.theta)

    scores, weighted_scores = [], []
    for number, split in enumerate(splits):
        progress(number / len(splits))
        estimate = _fit_split(data, split, controls, start)
        scores.append(data.scores(estimate.encoder, estimate.theta, split.test))
        weighted_scores.append(scores[-1] - estimate.shift[:, None])
    rows = np.concatenate([np.flatnonzero(split.test.rows) for split in splits])
    weights = [own for split in splits if (own := split.test.own_weights) is not None]
    return HeldOut(
        rows,
        np.concatenate(weights) if weights else None,
        np.hstack(scores),
        np.hstack(weighted_scores),
    )


def _fit_split(data: Data, split: Split, controls: Controls, start: Start | None) -> Estimate:
    params = data.params
    design = design_of(data, split.train)
    if params.alpha == "cv":
        counts = data.outcomes.class_counts(split.train.rows)
        folds = math.ceil(INNER_EVENTS * params.folds / (counts.sum() - counts.max()))
        if inner := kfold(data, split.train)[-folds:]:
            design = design.with_alpha(choose_alpha(data, design, inner, lambda _: None).alpha)
    if params.patience is not None:
        updates = rehearse(data, design, controls, start, Curve()).iterations
        controls = replace(controls, max_iter=max(updates, 1))
    solution = solve(design.problem, controls, start_for(design, start))
    return estimate_of(data, design, solution)
