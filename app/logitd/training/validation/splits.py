"""Which rows are held out."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from logitd.core.arrays import Flags, Floats, Integers
from logitd.tables.cells.cells import EXACT_INTEGERS
from logitd.training.inputs.data import Data
from logitd.training.inputs.outcomes import Outcomes, Selection

HOLDOUT_FOLDS = 5  # A holdout is one fold of five.
MIN_ROWS = 10


@dataclass(frozen=True)
class Split:
    train: Selection
    test: Selection


def holdout(data: Data, chosen: Selection) -> list[Split]:
    """One split that holds out a fifth of the rows, or none if they cannot spare it."""
    if data.outcomes.order is None:
        return _usable(data, [next(_shuffled(data, chosen, HOLDOUT_FOLDS))])
    periods = _periods(data.outcomes, chosen.rows, HOLDOUT_FOLDS)
    return _usable(data, [_split(chosen, periods < periods.max(), periods == periods.max())])


def kfold(data: Data, chosen: Selection) -> list[Split]:
    """Up to `folds` splits. Ordered rows give each period after the first, fitted on its past."""
    folds = data.params.folds
    if data.outcomes.order is None:
        return _usable(data, _shuffled(data, chosen, folds))
    periods = _periods(data.outcomes, chosen.rows, folds + 1)
    return _usable(data, (_split(chosen, periods < n, periods == n) for n in range(1, folds + 1)))


def _usable(data: Data, splits: Iterable[Split]) -> list[Split]:
    """A fit cannot score a class that it never saw."""
    return [
        split
        for split in splits
        if split.test.count
        and split.train.count + split.test.count >= MIN_ROWS
        and data.outcomes.class_counts(split.train.rows).all()
    ]


def _split(chosen: Selection, train: Flags, test: Flags) -> Split:
    """The flags are over the chosen rows."""
    return Split(chosen.narrowed(train), chosen.narrowed(test))


def _shuffled(data: Data, chosen: Selection, folds: int) -> Iterator[Split]:
    outcomes, random = data.outcomes, np.random.default_rng(data.params.seed)
    if outcomes.groups is None and data.params.weight_kind == "frequency":
        assert chosen.weights is not None
        counts = np.where(chosen.rows, chosen.weights, 0.0)
        if 1 < counts.max() < EXACT_INTEGERS and not (counts % 1).any():
            return _shared_counts(counts, folds, random)
    fold = _folds(outcomes, chosen.rows, folds, random)
    return (_split(chosen, fold != number, fold == number) for number in range(folds))


def _shared_counts(counts: Floats, folds: int, random: np.random.Generator) -> Iterator[Split]:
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


def _folds(outcomes: Outcomes, rows: Flags, folds: int, random: np.random.Generator) -> Integers:
    """Each row's fold, stratified by class; -1 for a row that is never held out."""
    labels = outcomes.labels[rows]
    if outcomes.groups is None:
        return _deal(labels, folds, random)
    _, group = np.unique(outcomes.groups[rows], return_inverse=True)
    # A group counts as its rarest class, so that rare classes reach every fold.
    rarity = np.argsort(np.argsort(outcomes.class_counts(rows), kind="stable"))
    stratum = np.full(group.max() + 1, len(rarity))
    np.minimum.at(stratum, group, rarity[labels])
    return _deal(stratum, folds, random)[group]


def _deal(strata: Integers, folds: int, random: np.random.Generator) -> Integers:
    """Deal the folds in turn to one stratum after another, and shuffle within each."""
    dealt = np.tile(np.arange(folds), len(strata) // folds + 1)[: len(strata)]
    for hand in np.split(dealt, np.bincount(strata).cumsum()[:-1]):
        if len(hand) == 1:
            hand[0] = -1
        random.shuffle(hand)
    fold = np.empty(len(strata), np.int8)
    fold[np.argsort(strata.astype(np.int16), kind="stable")] = dealt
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
