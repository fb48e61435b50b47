import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit
from scipy.stats import ks_2samp

from logitd.core.families.binary import Binary
from logitd.core.metrics.metrics import measure


def measured(labels, scores, weights=None):
    metrics, curves = measure(
        labels, scores[None], (scores > 0) * 1, weights, ["no", "yes"], Binary(2)
    )
    return metrics, curves["yes"]


@pytest.mark.parametrize("stretch", [1, -1, 0.05, 12])
@pytest.mark.parametrize("tied", [False, True])
def test_ks_and_the_slope_equal_scipy_and_statsmodels(stretch, tied):
    random = np.random.default_rng(0)
    scores = random.normal(-0.5, 0.7, 600)
    labels, counts = random.binomial(1, expit(scores)), random.integers(0, 4, 600)
    scores = stretch * (scores.round() if tied else scores)
    found, _ = measured(labels, scores, 1.0 * counts)
    y, x = np.repeat(labels, counts), np.repeat(scores, counts)
    assert found.ks == pytest.approx(ks_2samp(x[y == 1], x[y == 0], method="asymp").statistic)
    assert found.gini == pytest.approx(2 * found.roc_auc - 1)
    slope = sm.Logit(y, sm.add_constant(x)).fit(disp=0).params[1]
    assert found.calibration_slope == pytest.approx(slope)


@pytest.mark.parametrize("scores", [[-1, -1, 1, 1], [-1, 0, 0, 1], [2, 2, 2, 2], [2, 1, 0, -1]])
def test_scores_that_separate_or_are_constant_have_no_slope(scores):
    assert measured(np.array([0, 0, 1, 1]), np.array(scores, float))[0].calibration_slope is None


@pytest.mark.parametrize(("rows", "error"), [(500, 1e-12), (50_000, 1e-3)])
def test_gains_count_the_positives_in_the_top_tenths(rows, error):
    random = np.random.default_rng(0)
    scores = np.sort(random.normal(size=rows))[::-1]
    labels = random.binomial(1, expit(scores))
    gains = measured(labels, scores)[1].gains
    expected = labels.reshape(10, -1).sum(axis=1).cumsum() / labels.sum()
    assert [point.captured for point in gains] == pytest.approx(expected, abs=error)


def test_tied_rows_give_no_lift():
    gains = measured(np.arange(100) // 70, np.zeros(100))[1].gains
    assert [point.lift for point in gains] == pytest.approx([1] * 10)
