import json

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve

from logitd.core.families import family_for
from logitd.core.metrics import metrics as measuring
from logitd.core.metrics.metrics import MOST_POINTS
from logitd.core.metrics.ranking import CHUNK_ROWS

NO_YES = ["no", "yes"]


def measure(labels, scores, predicted, weights, classes):
    return measuring.measure(labels, scores, predicted, weights, classes, family_for(len(classes)))


def binary_case(rows, tied, weighted):
    random = np.random.default_rng(rows)
    scores = random.normal(-0.5, 1.5, rows)
    scores = scores.round() if tied else scores
    labels = (random.random(rows) < expit(scores)).astype(int)
    weights = random.integers(0, 5, rows) * 0.3 if weighted else None
    return labels, scores, (scores > 0).astype(int), weights


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("rows", [500, 2 * CHUNK_ROWS + 500])
def test_binary_metrics_equal_scikit_learn(rows, tied, weighted):
    labels, scores, predicted, weights = binary_case(rows, tied, weighted)
    found, _ = measure(labels, scores[None], predicted, weights, NO_YES)
    p, w = expit(scores), {"sample_weight": weights}
    base = np.full(len(labels), np.average(labels, weights=weights))
    expected = {
        "log_loss": sk.log_loss(labels, p, **w),
        "base_log_loss": sk.log_loss(labels, base, **w),
        "accuracy": sk.accuracy_score(labels, predicted, **w),
        "precision": sk.precision_score(labels, predicted, **w),
        "recall": sk.recall_score(labels, predicted, **w),
        "f1": sk.f1_score(labels, predicted, **w),
        "roc_auc": sk.roc_auc_score(labels, p, **w),
        "average_precision": sk.average_precision_score(labels, p, **w),
        "brier": sk.brier_score_loss(labels, p, **w),
    }
    assert found.model_dump(include=set(expected)) == pytest.approx(expected, rel=1e-10)
    np.testing.assert_allclose(found.confusion_matrix, sk.confusion_matrix(labels, predicted, **w))
    assert found.per_class["no"].average_precision == pytest.approx(
        sk.average_precision_score(1 - labels, expit(-scores), **w)
    )


@pytest.mark.parametrize("weighted", [False, True])
def test_softmax_metrics_equal_scikit_learn(weighted):
    random = np.random.default_rng(1)
    scores = random.normal(size=(4, 40))[:, random.integers(0, 40, 600)]
    labels = (scores + random.gumbel(size=scores.shape)).argmax(axis=0)
    predicted, p = scores.argmax(axis=0), softmax(scores, axis=0).T
    weights = random.integers(0, 4, 600) * 1.5 if weighted else None
    found, curves = measure(labels, scores, predicted, weights, list("abcd"))
    w = {"sample_weight": weights}
    expected = {
        "log_loss": sk.log_loss(labels, p, **w),
        "precision": sk.precision_score(labels, predicted, average="macro", **w),
        "recall": sk.recall_score(labels, predicted, average="macro", **w),
        "f1": sk.f1_score(labels, predicted, average="macro", **w),
        "roc_auc": sk.roc_auc_score(labels, p, multi_class="ovr", **w),
        "average_precision": sk.average_precision_score(labels, p, **w),
        "brier": sk.brier_score_loss(labels, p, **w),
    }
    assert found.model_dump(include=set(expected)) == pytest.approx(expected, rel=1e-10)
    np.testing.assert_allclose(
        [[each.precision, each.recall, each.f1, each.support] for each in found.per_class.values()],
        np.transpose(sk.precision_recall_fscore_support(labels, predicted, **w)),
    )
    assert list(curves) == list("abcd")


@pytest.mark.parametrize("weighted", [False, True])
def test_curves_are_a_bounded_choice_of_the_exact_points(weighted):
    labels, scores, predicted, weights = binary_case(5_000, False, weighted)
    _, curves = measure(labels, scores[None], predicted, weights, NO_YES)
    assert list(curves) == ["yes"]
    p, roc = expit(scores), curves["yes"].roc
    fpr, tpr, cuts = sk.roc_curve(labels, p, sample_weight=weights, drop_intermediate=False)
    assert MOST_POINTS // 2 < len(roc) <= MOST_POINTS + 1
    assert (roc[0].fpr, roc[0].tpr, roc[-1].fpr, roc[-1].tpr) == (0, 0, 1, 1)
    for point in roc[1:]:
        at = np.abs(cuts - point.threshold).argmin()
        assert (point.fpr, point.tpr) == pytest.approx((fpr[at], tpr[at]))
    precision, recall, cuts = sk.precision_recall_curve(labels, p, sample_weight=weights)
    for point in curves["yes"].precision_recall:
        at = np.abs(cuts - point.threshold).argmin()
        assert (point.precision, point.recall) == pytest.approx((precision[at], recall[at]))


def test_calibration_equals_scikit_learn():
    labels, scores, predicted, _ = binary_case(1_000, False, False)
    bins = measure(labels, scores[None], predicted, None, NO_YES)[1]["yes"].calibration
    np.testing.assert_allclose(
        [[each.observed for each in bins], [each.predicted for each in bins]],
        calibration_curve(labels, expit(scores), n_bins=10, strategy="quantile"),
    )
    assert [each.weight for each in bins] == [100] * 10


@pytest.mark.parametrize("weighted", [False, True])
def test_calibration_bins_are_equal_however_rare_the_class(weighted):
    random = np.random.default_rng(0)
    scores = random.normal(-4, 1, 20_000)
    labels = (random.random(20_000) < expit(scores)).astype(int)
    weights = random.exponential(size=20_000) if weighted else None
    bins = measure(labels, scores[None], labels, weights, NO_YES)[1]["yes"].calibration
    sizes = np.array([each.weight for each in bins])
    assert sizes / sizes.sum() == pytest.approx([0.1] * 10, abs=0.002)


def test_tied_rows_share_a_calibration_bin():
    scores, labels = np.repeat([-2.0, 1.0], [8, 92]), np.arange(100) % 2
    bins = measure(labels, scores[None], labels, None, NO_YES)[1]["yes"].calibration
    assert [each.weight for each in bins] == [8, 92]


def test_what_is_undefined_is_null():
    zeros = np.zeros(3, int)
    found, curves = measure(zeros, np.array([[-1.0, -2, -3]]), zeros, None, NO_YES)
    assert found.accuracy == 1
    assert {found.precision, found.recall, found.f1, found.roc_auc} == {None}
    assert curves["yes"].roc == []


@pytest.mark.parametrize("rows", [0, 3])
def test_no_weight_at_all_gives_nulls(rows):
    labels = np.arange(rows) % 2
    found, _ = measure(labels, np.zeros((1, rows)), labels, np.zeros(rows), NO_YES)
    assert (found.log_loss, found.accuracy, found.brier) == (None, None, None)


def test_extreme_scores_stay_finite():
    found, _ = measure(np.array([0, 1]), np.array([[1e6, -1e6]]), np.array([1, 0]), None, NO_YES)
    assert (found.log_loss, found.brier, found.roc_auc) == (1e6, 1, 0)
    json.dumps(found.model_dump(), allow_nan=False)


def test_many_classes_share_the_points():
    scores = np.random.default_rng(0).normal(size=(300, 900))
    labels = (np.arange(900) % 300).astype(np.int16)
    found, curves = measure(labels, scores, labels, None, [str(k) for k in range(300)])
    assert found.accuracy == 1
    assert max(len(each.roc) for each in curves.values()) <= 11
