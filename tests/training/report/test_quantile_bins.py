import numpy as np
import pytest

from logitd.model.drift.bins import Intervals
from logitd.training.report.quantile_bins import quantile_bins


@pytest.mark.parametrize("rows", [1, 7, 500])
def test_shares_are_those_that_a_prediction_would_count(rows):
    rng = np.random.default_rng(0)
    x = rng.normal(size=rows)
    gaps, constant = np.where(x > 0.5, np.nan, x), np.full(rows, 3.0)
    columns = np.array([x, x.round(), x.clip(min=0), x.clip(max=0), gaps, constant, x * np.nan])
    low, high = np.array([(-1, 1), (-9, 9), (0, 9), (-9, 0), (-9, 9), (3, 3), (0, 0)], float).T
    for at, (edges, shares) in enumerate(quantile_bins(np.sort(columns), low, high)):
        counts = Intervals(low[at], edges, high[at]).count(columns[at])
        assert shares == pytest.approx(counts / rows, abs=1e-6)


def test_bins_are_deciles_and_a_common_value_has_its_own():
    columns = np.array([np.arange(100.0), np.arange(-50.0, 50).clip(min=0)])
    (plain, _), (heavy, shares) = quantile_bins(columns, np.zeros(2), columns[:, -1])
    assert plain == tuple(range(10, 100, 10))
    assert (heavy, shares[1]) == ((0, 10, 20, 30, 40), 0.51)
