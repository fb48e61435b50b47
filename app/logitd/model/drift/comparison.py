"""Counts against a baseline. An alarm needs a difference that is both large and beyond chance."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, xlogy

from logitd.core.arrays import Floats
from logitd.model.drift.baseline import Baseline, Distribution, Histogram
from logitd.model.drift.tally import Counts
from logitd.schemas.reports.drift import DriftStatus

FEWEST_ROWS = 100
# The usual bound of a stable population. A normal column that moves by half a deviation has 0.24.
LARGE_PSI = 0.1
# Of any alarm in one report, shared among its histograms as Bonferroni's correction does.
FALSE_ALARM_RATE = 0.001
# The index would be infinite for a bin that is empty on one side.
_LEAST_SHARE = 1e-4


@dataclass(frozen=True)
class Divergence:
    rows: int
    expected: Floats
    observed: Floats
    psi: float
    p_value: float
    """Adjusted for the number of histograms."""

    @property
    def status(self) -> DriftStatus:
        if self.rows < FEWEST_ROWS:
            return "too_few_rows"
        return "drifted" if self.psi >= LARGE_PSI and self.p_value < FALSE_ALARM_RATE else "ok"

    @property
    def is_settled(self) -> bool:
        """Well clear of an alarm, so that a figure near the bound is one episode and not many."""
        return self.rows < FEWEST_ROWS or self.psi < LARGE_PSI / 2 or self.p_value > 0.05


def divergences(baseline: Baseline, counts: Counts) -> list[Divergence]:
    ends = np.cumsum([len(each.training.shares) for each in baseline])
    parts = zip(baseline, np.split(counts[1:], ends[:-1]), strict=True)
    return [_divergence(each, own, int(counts[0]), len(baseline)) for each, own in parts]


def overall_status(found: list[Divergence]) -> DriftStatus:
    return "drifted" if any(each.status == "drifted" for each in found) else found[-1].status


def _divergence(histogram: Histogram, counts: Counts, rows: int, tests: int) -> Divergence:
    observed = counts / max(rows, 1)
    training = histogram.training
    if not rows:
        return Divergence(rows, np.array(training.shares), observed, 0.0, 1.0)
    mixtures = [_nearest_mixture(training, other, observed) for other in histogram.alternatives]
    expected, training_rows = min(
        [(np.array(training.shares), training.rows), *mixtures],
        key=lambda mixture: _psi(mixture[0], observed),
    )
    p_value = _homogeneity(expected * training_rows, observed * rows)
    return Divergence(rows, expected, observed, _psi(expected, observed), min(p_value * tests, 1.0))


def _psi(expected: Floats, observed: Floats) -> float:
    before, now = np.maximum(expected, _LEAST_SHARE), np.maximum(observed, _LEAST_SHARE)
    return float((now - before) @ np.log(now / before))


def _nearest_mixture(
    one: Distribution, other: Distribution, observed: Floats
) -> tuple[Floats, float]:
    """Its shares and its effective size. Callers may send the table's own rows among new ones."""
    start = np.array(one.shares)
    step = np.array(other.shares) - start
    # Least squares, weighted as in a chi-squared statistic.
    weighted = step / (observed + _LEAST_SHARE)
    part = float(np.clip(weighted @ (observed - start) / (weighted @ step or 1), 0, 1))
    return start + part * step, ((1 - part) / one.rows**0.5 + part / other.rows**0.5) ** -2


def _homogeneity(first: Floats, second: Floats) -> float:
    """The two-sample G-test. Pearson's would take one row in a rare bin for proof."""
    table = np.array([first, second])[:, first + second > 0]
    expected = np.outer(table.sum(axis=1) / table.sum(), table.sum(axis=0))
    statistic = 2 * xlogy(table, table / expected).sum()
    return float(chdtrc(max(table.shape[1] - 1, 1), max(statistic, 0)))
