"""Which rows are held out. Rows are selected by masks over the whole table."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from logitd.core.arrays import Flags
from logitd.training.outcomes import Outcomes

HOLDOUT_FOLDS = 5  # A holdout is one fold of five.
MIN_ROWS = 10


@dataclass(frozen=True)
class Split:
    train: Flags
    test: Flags


def holdout(outcomes: Outcomes, rows: Flags, seed: int) -> list[Split]:
    """One split that holds out a fifth of `rows`, or none if they cannot spare it."""
    if outcomes.order is None:
        return _splits(outcomes, rows, _shuffled_folds(outcomes, rows, HOLDOUT_FOLDS, seed), [0])
    periods = _periods(outcomes, rows, HOLDOUT_FOLDS)
    return _splits(outcomes, rows, periods, [int(periods.max())])


def kfold(outcomes: Outcomes, rows: Flags, folds: int, seed: int) -> list[Split]:
    """Up to `folds` splits. Ordered rows give each period after the first, fitted on its past."""
    if outcomes.order is None:
        fold = _shuffled_folds(outcomes, rows, folds, seed)
        return _splits(outcomes, rows, fold, list(range(folds)))
    return _splits(outcomes, rows, _periods(outcomes, rows, folds + 1), list(range(1, folds + 1)))


def _splits(
    outcomes: Outcomes, rows: Flags, fold: NDArray[np.intp], held: list[int]
) -> list[Split]:
    if len(fold) < MIN_ROWS:
        return []
    splits = []
    for number in held:
        train, test = rows.copy(), rows.copy()
        test[rows] = fold == number
        train[rows] = fold != number if outcomes.order is None else fold < number
        # A fit cannot score a class that it never saw.
        if test.any() and outcomes.class_counts(train).all():
            splits.append(Split(train, test))
    return splits


def _shuffled_folds(outcomes: Outcomes, rows: Flags, folds: int, seed: int) -> NDArray[np.intp]:
    """Each row's fold, stratified by class; -1 for a row that is never held out."""
    labels = outcomes.labels[rows]
    if outcomes.groups is None:
        return _deal(labels, folds, seed)
    _, group = np.unique(outcomes.groups[rows], return_inverse=True)
    # A group counts as its rarest class, so that rare classes reach every fold.
    rarity = np.argsort(np.argsort(outcomes.class_counts(rows), kind="stable"))
    stratum = np.full(group.max() + 1, len(rarity))
    np.minimum.at(stratum, group, rarity[labels])
    return _deal(stratum, folds, seed)[group]


def _deal(strata: NDArray[np.integer], folds: int, seed: int) -> NDArray[np.intp]:
    """Deal the folds in turn to one stratum after another, and shuffle within each."""
    random = np.random.default_rng(seed)
    dealt = np.tile(np.arange(folds), len(strata) // folds + 1)[: len(strata)]
    for hand in np.split(dealt, np.bincount(strata).cumsum()[:-1]):
        if len(hand) == 1:
            hand[0] = -1
        random.shuffle(hand)
    fold = np.empty(len(strata), np.intp)
    fold[np.argsort(strata.astype(np.int16), kind="stable")] = dealt
    return fold


def _periods(outcomes: Outcomes, rows: Flags, count: int) -> NDArray[np.intp]:
    """Each row's period, of `count` about equal ones. Ties and groups stay in one period."""
    assert outcomes.order is not None
    time = outcomes.order[rows]
    if outcomes.groups is not None:
        groups = outcomes.groups[rows]
        latest = np.full(groups.max() + 1, -np.inf)
        np.maximum.at(latest, groups, time)
        time = latest[groups]
    earlier_rows = np.searchsorted(np.sort(time), time)
    return earlier_rows * count // len(time)
