"""Successes out of trials, as two copies of the table whose rows are weighted by their counts.

A row's first copy holds its successes, or its failures if it has no success. Its second holds the
failures that remain. So every row is in the first copy, under its own number.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from logitd.core.arrays import Flags, Floats, Integers
from logitd.core.design.blocks import Block, Blocks
from logitd.core.design.views import Stacked
from logitd.errors import Refusal
from logitd.model.columns.frame import ColumnSpec
from logitd.tables.cells.cells import EXACT_INTEGERS, quoted
from logitd.training.inputs.shards import Result, Shards, Shares

CLASSES = ("failure", "success")
# A share may have been rounded to two decimals.
SHARE_ROUNDING = 0.00501
# A count may have been computed from a share.
COUNT_ROUNDING = 1e-6


@dataclass(frozen=True)
class Counts:
    """Whole numbers for each row of a table. Both are 0 where the target is missing."""

    successes: Floats
    trials: Floats
    as_shares: bool

    @classmethod
    def of(
        cls, target: Floats, trials: Floats, names: tuple[str, str], as_shares: bool = False
    ) -> Self:
        """`names` are the two columns'. `as_shares` decides only for a target of zeros and ones."""
        missing = np.isnan(target)
        target, trials = np.where(missing, 0.0, target), np.where(missing, 0.0, trials)
        fractions, larger = np.sum((target > 0) & (target < 1)), np.sum(target > 1)
        as_shares = bool(fractions > larger) if fractions or larger else as_shares
        _check_trials(trials, names[1])
        trials = trials.round()
        exact = target * trials if as_shares else target
        slack = SHARE_ROUNDING * trials if as_shares else COUNT_ROUNDING
        faults = {
            "Successes cannot be negative.": target < 0,
            "A share runs from 0 to 1.": as_shares & (target > 1),
            "Successes cannot be more than trials.": exact.round() > trials,
            "That is no whole number of successes.": np.abs(exact - exact.round()) > slack,
        }
        if (wrong := np.logical_or.reduce(list(faults.values()))).any():
            at = int(wrong.argmax())
            fault = next(fault for fault, rows in faults.items() if rows[at])
            detail = (
                f"Row {at + 1} has {target[at]:.15g} in {quoted(names[0])}, out of "
                f"{trials[at]:.15g} in {quoted(names[1])}. {fault} Correct the row."
            )
            raise Refusal("invalid_cell", detail, at + 1, names[0])
        return cls(exact.round(), trials, as_shares)

    def of_rows(self, used: Flags) -> tuple[Floats, Floats]:
        """The trials, and [2, n] the failures and successes. `used` is over both copies."""
        rows = used[: len(self.trials)]
        trials, successes = self.trials[rows], self.successes[rows]
        return trials, np.array([trials - successes, successes])

    def as_weighted_rows(self) -> tuple[Integers, Floats]:
        """The labels and the weights of both copies. A weight may be zero."""
        succeeded, failures = self.successes > 0, self.trials - self.successes
        labels = np.append(succeeded, np.zeros_like(succeeded)).astype(np.int32)
        first = np.where(succeeded, self.successes, failures)
        return labels, np.append(first, failures * succeeded)


def _check_trials(trials: Floats, column: str) -> None:
    whole = np.abs(trials - trials.round()) <= COUNT_ROUNDING
    if (wrong := ~(whole & (trials >= 0) & (trials < EXACT_INTEGERS))).any():
        at = int(wrong.argmax())
        absent = np.isnan(trials[at])
        detail = (
            f"Row {at + 1} has {'no value' if absent else f'{trials[at]:.15g}'} in "
            f"{quoted(column)}. It needs its number of trials: a whole number, from 0."
        )
        raise Refusal("missing_value" if absent else "invalid_cell", detail, at + 1, column)


class RepeatedShards(Shards):
    """A table's parts, and then the same parts again."""

    def __init__(self, shards: Shards) -> None:
        self._shards = shards

    def split(self, values: NDArray[Any]) -> list[NDArray[Any]]:
        return [part for copy in np.split(values, 2) for part in self._shards.split(copy)]

    def column(self, spec: ColumnSpec) -> list[Any]:
        return self._shards.column(spec) * 2

    def map(self, function: Callable[..., Result], shares: Shares, *args: Any) -> list[Result]:
        return [each for own in _halves(shares) for each in self._shards.map(function, own, *args)]

    def blocks(self, function: Callable[..., Block], shares: Shares, *args: Any) -> Blocks:
        copies = [self._shards.blocks(function, own, *args) for own in _halves(shares)]
        return Stacked(tuple(copy for copy in copies if copy.rows))


def _halves(shares: Shares) -> tuple[Shares, Shares]:
    return shares[: len(shares) // 2], shares[len(shares) // 2 :]
