"""How well scores predict labels, by scikit-learn's definitions. What is undefined is None.

Scores are log-odds, classes x rows. Two classes have one row of scores, that of label 1.
"""

from collections.abc import Sequence
from itertools import chain, pairwise
from statistics import fmean

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr, expit

from logitd.core.arrays import Floats, Integers
from logitd.core.design.blocks import sum_threads
from logitd.core.metrics.calibration import calibration_slope
from logitd.core.metrics.ranking import CHUNK_ROWS, Discrimination, Ranking, precision
from logitd.core.threads import map_threads
from logitd.schemas.statistics import ClassCurves, ClassMetrics, Metrics

# A curve has at most MOST_POINTS; many classes share POINTS_IN_ALL, down to FEWEST_POINTS each.
MOST_POINTS = 100
FEWEST_POINTS = 10
POINTS_IN_ALL = 2_000
CALIBRATION_BINS = 10
GAINS_SHARES = np.arange(1, 11) / 10
_AVERAGED = ("precision", "recall", "f1", "roc_auc", "average_precision", "ks", "gini")


def measure(
    labels: Integers,
    scores: Floats,
    predicted: Integers,
    weights: Floats | None,
    classes: Sequence[str],
) -> tuple[Metrics, dict[str, ClassCurves]]:
    """The metrics, and the curves of each class: of the positive one alone when there are two."""
    count, scored = len(classes), range(len(classes) - len(scores), len(classes))
    # Of two classes, the one probability is all that a ranking needs.
    normalizer = np.empty(len(labels) if count > 2 else 0)

    def sums_from(start: int) -> tuple[NDArray[np.floating], float, float]:
        chunk = slice(start, start + CHUNK_ROWS)
        own, part = labels[chunk], None if weights is None else weights[chunk]
        logs = _log_normalizer(scores[:, chunk])
        if count > 2:
            normalizer[chunk] = logs
        errors = sum(
            np.square(np.exp(scores[c - count, chunk] - logs) - (own == c)) for c in scored
        )
        pairs = np.bincount(own.astype(np.intp) * count + predicted[chunk], part, count * count)
        return (
            1.0 * pairs,
            _total(_losses(own, scores[:, chunk], logs), part),
            _total(np.asarray(errors), part),
        )

    def ranking_of(label: int) -> Ranking:
        probabilities = expit(scores[0]) if count == 2 else np.exp(scores[label] - normalizer)
        return Ranking.of(labels == label, probabilities, weights)

    def examine(label: int) -> tuple[list[Discrimination], ClassCurves, float | None]:
        ranking = ranking_of(label)
        sides = [ranking.mirrored(), ranking] if count == 2 else [ranking]
        points = min(MOST_POINTS, max(FEWEST_POINTS, POINTS_IN_ALL // len(scores)))
        slope = calibration_slope(labels, scores[0], weights, ranking) if count == 2 else None
        return map_threads(Ranking.discrimination, sides), _curves(ranking, points), slope

    pairs, loss, squared_error = sum_threads(sums_from, range(0, len(labels) or 1, CHUNK_ROWS))
    confusion = pairs.reshape(count, count)
    support, labelled = confusion.sum(axis=1), confusion.sum(axis=0)
    total = float(support.sum())
    ranked, curves, slopes = zip(*map_threads(examine, scored), strict=True)
    each = list(map(_class_metrics, chain(*ranked), confusion.diagonal(), support, labelled))
    metrics = Metrics(
        rows=len(labels),
        log_loss=_ratio(loss, total),
        base_log_loss=float(entr(support / total).sum()) if total else None,
        accuracy=_ratio(confusion.trace(), total),
        brier=_ratio(squared_error, total),
        calibration_slope=slopes[0],
        confusion_matrix=confusion.tolist(),
        per_class=dict(zip(classes, each, strict=True)),
        **{name: _macro_average(each[scored.start :], name) for name in _AVERAGED},
    )
    return metrics, dict(zip(classes[scored.start :], curves, strict=True))


def _log_normalizer(scores: Floats) -> Floats:
    """Per row, what to subtract from a class's score to get the log of its probability."""
    if len(scores) == 1:
        return np.asarray(np.maximum(scores[0], 0) + np.log1p(np.exp(-np.abs(scores[0]))))
    top = scores.max(axis=0)
    # Class by class, so that a thousand classes need no second copy of the scores.
    return np.asarray(top + np.log(sum(np.exp(row - top) for row in scores)))


def _losses(labels: Integers, scores: Floats, normalizer: Floats) -> Floats:
    own = scores[0] * labels if len(scores) == 1 else scores[labels, np.arange(len(labels))]
    return np.asarray(normalizer - own)


def _class_metrics(
    ranked: Discrimination, hits: float, support: float, labelled: float
) -> ClassMetrics:
    return ClassMetrics(
        support=support,
        precision=_ratio(hits, labelled),
        recall=_ratio(hits, support),
        f1=_ratio(2 * hits, support + labelled),
        gini=None if ranked.roc_auc is None else 2 * ranked.roc_auc - 1,
        **ranked._asdict(),
    )


def _macro_average(classes: Sequence[ClassMetrics], name: str) -> float | None:
    """The mean over the classes for which the metric is defined."""
    values = [value for each in classes if (value := getattr(each, name)) is not None]
    return fmean(values) if values else None


def _curves(ranking: Ranking, points: int) -> ClassCurves:
    """Exact points of the full curves, evenly spaced along both axes of the ROC curve."""
    positives, negatives = ranking.positives, ranking.negatives
    thresholds = np.union1d(*(side.quantiles(points // 2) for side in (positives, negatives)))[::-1]
    true, false = ranking.counts(thresholds)
    roc, precision_recall = [], []
    if positives.total:
        recall = true / positives.total
        precision_recall = _points(
            threshold=thresholds, precision=precision(true, false), recall=recall
        )
        if negatives.total:
            roc = [{"threshold": None, "fpr": 0.0, "tpr": 0.0}]
            roc += _points(threshold=thresholds, fpr=false / negatives.total, tpr=recall)
    cuts = np.union1d(*(s.quantiles(CALIBRATION_BINS * points) for s in (positives, negatives)))
    return ClassCurves.model_validate(
        {
            "roc": roc,
            "precision_recall": precision_recall,
            "calibration": _calibration(ranking, cuts),
            "gains": _gains(ranking, cuts) if positives.total else [],
        }
    )


def _gains(ranking: Ranking, cuts: Floats) -> list[dict[str, float | None]]:
    """Linear between the cuts, and across tied rows, which have no order among them."""
    both_ends = np.column_stack([cuts, np.nextafter(cuts, 2)]).ravel()[::-1]
    true, false = ranking.counts(both_ends)
    captured = np.interp(GAINS_SHARES, (true + false) / (true + false)[-1], true / true[-1])
    return _points(share=GAINS_SHARES, captured=captured, lift=captured / GAINS_SHARES)


def _calibration(ranking: Ranking, candidates: Floats) -> list[dict[str, float | None]]:
    """Bins of equal weight, as nearly as ties allow. Edges are among the candidates."""
    sides = ranking.positives, ranking.negatives
    candidates = np.concatenate([[-1.0], candidates, [2.0]])
    up_to = sum(side.before(side.probabilities.searchsorted(candidates, "right")) for side in sides)
    marks = np.linspace(0, sum(side.total for side in sides), CALIBRATION_BINS + 1)
    edges = candidates[np.abs(up_to - marks[:, None]).argmin(axis=1)]
    held, expected = [], []
    for side in sides:
        cuts = side.probabilities.searchsorted(edges, "right")
        held.append(np.diff(side.before(cuts)))
        expected.append(np.array([side.mass(*span) for span in pairwise(cuts)]))
    weight = held[0] + held[1]
    used = weight > 0
    return _points(
        predicted=(expected[0] + expected[1])[used] / weight[used],
        observed=held[0][used] / weight[used],
        weight=weight[used],
    )


def _points(**columns: Floats) -> list[dict[str, float | None]]:
    rows = np.column_stack(list(columns.values())).tolist()
    first, second, third = columns
    return [{first: a, second: b, third: c} for a, b, c in rows]


def _total(values: Floats, weights: Floats | None) -> float:
    return float(values.sum() if weights is None else np.einsum("i,i", values, weights))


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
