"""Which rows are held out."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from logitd.core.arrays import Flags, Floats, Integers
from logitd.schemas.params import TrainParams
from logitd.tables.cells.cells import EXACT_INTEGERS
from logitd.training.inputs.outcomes import Outcomes, Selection

HOLDOUT_FOLDS = 5  # A holdout is one fold of five.
MIN_ROWS = 10


@dataclass(frozen=True)
class Split:
    train: Selection
    test: Selection


def holdout(outcomes: Outcomes, selection: Selection, params: TrainParams) -> list[Split]:
    """One split that holds out a fifth of the rows, or none if they cannot spare it."""
    if outcomes.order is None:
        return _usable(outcomes, [next(_shuffled(outcomes, selection, params, HOLDOUT_FOLDS))])
    periods = _periods(outcomes, selection.rows, HOLDOUT_FOLDS)
    return _usable(outcomes, [_split(selection, periods < periods.max(), periods == periods.max())])


def kfold(outcomes: Outcomes, selection: Selection, params: TrainParams) -> list[Split]:
    """Up to `folds` splits. Ordered rows give each period after the first, fitted on its past."""
    folds = params.folds
    if outcomes.order is None:
        return _usable(outcomes, _shuffled(outcomes, selection, params, folds))
    periods = _periods(outcomes, selection.rows, folds + 1)
    splits = (_split(selection, periods < n, periods == n) for n in range(1, folds + 1))
    return _usable(outcomes, splits)


def _usable(outcomes: Outcomes, splits: Iterable[Split]) -> list[Split]:
    """A fit cannot score a class that it never saw."""
    return [
        split
        for split in splits
        if split.test.count
        and split.train.count + split.test.count >= MIN_ROWS
        and outcomes.class_counts(split.train.rows).all()
    ]


def _split(selection: Selection, train: Flags, test: Flags) -> Split:
    """The flags are over the selected rows."""
    return Split(selection.narrowed(train), selection.narrowed(test))


def _shuffled(
    outcomes: Outcomes, selection: Selection, params: TrainParams, folds: int
) -> Iterator[Split]:
    random = np.random.default_rng(params.seed)
    if outcomes.groups is None and params.weight_kind == "frequency":
        assert selection.weights is not None
        counts = np.where(selection.rows, selection.weights, 0.0)
        if 1 < counts.max() < EXACT_INTEGERS and not (counts % 1).any():
            return _split_counts(counts, folds, random)
    fold = _assign_folds(outcomes, selection.rows, folds, random)
    return (_split(selection, fold != number, fold == number) for number in range(folds))


def _split_counts(counts: Floats, folds: int, random: np.random.Generator) -> Iterator[Split]:
    """Each observation of a counted row falls in its own fold, as it would if it were written out.

    Holding out whole rows of a table of counts would hide all the successes of a pattern from a
    fit that sees its failures.
    """
    left = counts.astype(np.int64)
    for number in range(folds):
        held = random.binomial(left, 1 / (folds - number))
        left -= held
        yield Split(
            Selection(held < counts, counts - held), Selection(held > 0, held.astype(float))
        )


def _assign_folds(
    outcomes: Outcomes, rows: Flags, folds: int, random: np.random.Generator
) -> Integers:
    """Each row's fold, stratified by class; -1 for a row that is never held out."""
    labels = outcomes.labels[rows]
    if outcomes.groups is None:
        return _stratified_folds(labels, folds, random)
    _, group = np.unique(outcomes.groups[rows], return_inverse=True)
    # A group counts as its rarest class, so that rare classes reach every fold.
    rarity = np.argsort(np.argsort(outcomes.class_counts(rows), kind="stable"))
    stratum = np.full(group.max() + 1, len(rarity))
    np.minimum.at(stratum, group, rarity[labels])
    return _stratified_folds(stratum, folds, random)[group]


def _stratified_folds(strata: Integers, folds: int, random: np.random.Generator) -> Integers:
    """Assign the folds in turn to one stratum after another, and shuffle within each."""
    assigned = np.tile(np.arange(folds), len(strata) // folds + 1)[: len(strata)]
    for stratum in np.split(assigned, np.bincount(strata).cumsum()[:-1]):
        if len(stratum) == 1:
            stratum[0] = -1
        random.shuffle(stratum)
    fold = np.empty(len(strata), np.int8)
    fold[np.argsort(strata.astype(np.int16), kind="stable")] = assigned
    return fold


def _periods(outcomes: Outcomes, rows: Flags, count: int) -> Integers:
    """Each row's period, of `count` about equal ones. Ties and groups stay in one period."""
    assert outcomes.order is not None
    time = outcomes.order[rows]
    if outcomes.groups is not None:
        groups = outcomes.groups[rows]
        latest = np.full(groups.max() + 1, -np.inf)
        np.maximum.at(latest, groups, time)
        time = latest[groups]
    # A row is in a later period when it is past the last time of an earlier one.
    lasts = np.sort(time)[-(np.arange(1, count) * -len(time) // count) - 1]
    return lasts.searchsorted(time)
