import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, softmax
from sklearn.metrics import roc_auc_score

from logitd.core.metrics.comparison import Observations, log_loss_difference, roc_auc_difference

ROWS = 400
DIFFERENCES = [log_loss_difference, roc_auc_difference]


def case():
    random = np.random.default_rng(0)
    a, b = random.normal(size=(2, ROWS))
    labels = random.binomial(1, expit(a + b))
    return labels, expit([-a - b, a + b]), expit([-a.round(), a.round()])


def test_log_loss_has_the_paired_t_interval():
    labels, ours, theirs = case()
    found = log_loss_difference(Observations(labels, np.ones(ROWS)), ours, theirs)
    losses = [-np.log(p[labels, np.arange(ROWS)]) for p in (ours, theirs)]
    expected = stats.ttest_rel(*losses).confidence_interval()
    assert (found.ci_low, found.ci_high) == pytest.approx(tuple(expected))


def test_roc_auc_has_delongs_variance():
    labels, ours, theirs = case()
    found = roc_auc_difference(Observations(labels, np.ones(ROWS)), ours, theirs)
    wins = [np.sign(p[1, labels == 1, None] - p[1, labels == 0]) / 2 for p in (ours, theirs)]
    pairs = wins[0] - wins[1]
    variance = sum(stats.sem(pairs.mean(axis)) ** 2 for axis in (0, 1))
    assert found.difference == pytest.approx(pairs.mean())
    margin = stats.t.ppf(0.975, ROWS - 1) * variance**0.5
    assert found.ci_high - found.difference == pytest.approx(margin, rel=2e-3)


def test_a_class_of_no_weight_leaves_no_area_to_compare():
    labels, ours, theirs = case()
    assert roc_auc_difference(Observations(labels, labels * 1.0), ours, theirs) is None


def test_many_classes_compare_their_mean_areas():
    random = np.random.default_rng(0)
    ours, theirs = softmax(random.normal(size=(2, 3, ROWS)), axis=1)
    labels = random.integers(0, 3, ROWS)
    areas = [roc_auc_score(labels, p.T, multi_class="ovr") for p in (ours, theirs)]
    found = roc_auc_difference(Observations(labels, np.ones(ROWS)), ours, theirs)
    assert found.difference == pytest.approx(areas[0] - areas[1])


@pytest.mark.parametrize("difference", DIFFERENCES)
def test_frequencies_are_copies_of_rows_and_other_weights_are_one_cluster_each(difference):
    labels, ours, theirs = case()
    counts = 1 + np.arange(ROWS) % 3
    rows = np.repeat(np.arange(ROWS), counts)
    for frequencies, clusters in ((True, None), (False, rows)):
        weighted = difference(Observations(labels, 1.0 * counts, frequencies), ours, theirs)
        copies = Observations(labels[rows], np.ones(len(rows)), clusters=clusters)
        expected = difference(copies, ours[:, rows], theirs[:, rows])
        assert dict(weighted) == pytest.approx(dict(expected))


def test_one_row_has_no_interval_and_one_class_no_area():
    arguments = (
        Observations(np.array([1]), np.ones(1)),
        np.array([[0.2], [0.8]]),
        np.full((2, 1), 0.5),
    )
    assert log_loss_difference(*arguments).ci_low is None
    assert roc_auc_difference(*arguments) is None
