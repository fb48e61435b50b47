"""How well scores predict labels, by scikit-learn's definitions. What is undefined is None."""

from collections.abc import Callable, Sequence
from itertools import chain, pairwise
from operator import call
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr

from logitd.core.arrays import Floats, Integers, class_totals
from logitd.core.design.blocks import sum_threads
from logitd.core.families.family import Family
from logitd.core.metrics.calibration import calibration_slope
from logitd.core.metrics.order import quadratic_kappa, ranked_probability_scores
from logitd.core.metrics.ranking import CHUNK_ROWS, Discrimination, Ranking, map_long, precision
from logitd.schemas.reports.statistics import ClassCurves, ClassMetrics, Metrics

# A curve has at most MOST_POINTS; many classes share POINTS_IN_ALL, down to FEWEST_POINTS each.
MOST_POINTS = 100
FEWEST_POINTS = 10
POINTS_IN_ALL = 2_000
CALIBRATION_BINS = 10
CHUNK_SCORES = 2**17
GAINS_SHARES = np.arange(1, 11) / 10
_AVERAGED = ("precision", "recall", "f1", "roc_auc", "average_precision", "ks", "gini")


def measure(
    labels: Integers,
    scores: Floats,
    predicted: Integers | float,
    weights: Floats | None,
    classes: Sequence[str],
    family: Family,
    known_loss: float | None = None,
) -> tuple[Metrics, dict[str, ClassCurves]]:
    """The metrics, and the curves of each class: of the positive one alone when there are two.

    For two classes, `predicted` may be the threshold instead of the labels that it gives.
    `known_loss` is the weighted sum of the rows' log losses, if the caller has it.
    """
    count, scored = len(classes), range(len(classes) == 2, len(classes))
    probability_of = family.probability_by_class(scores)
    positive = np.empty(len(labels) if count == 2 else 0)  # Found once, for its three uses.
    # Only what needs all of a row's classes at once goes in runs this short.
    run = max(CHUNK_SCORES // count, 1)
    step = run if family.ordered else CHUNK_ROWS

    def sums_from(start: int) -> tuple[NDArray[np.floating], float, float, float]:
        chunk = slice(start, start + step)
        own, part = labels[chunk], None if weights is None else weights[chunk]
        own_scores, loss, errors, ranked_error = scores[:, chunk], 0.0, 0.0, 0.0
        share_of = family.probability_by_class(own_scores)
        for label in scored:
            shares = share_of(label)
            errors += _total(np.square(shares - (own == label)), part)
        if count == 2:
            positive[chunk] = shares
        for at in range(0, len(own) if known_loss is None else 0, run):
            rows = slice(at, at + run)
            losses = family.losses_and_residuals(own_scores[:, rows], own[rows])[0]
            loss += _total(losses, None if part is None else part[rows])
        if family.ordered:
            shares = np.array([share_of(c) for c in scored])
            ranked_error = _total(ranked_probability_scores(shares, own), part)
        given = predicted[chunk] if isinstance(predicted, np.ndarray) else shares >= predicted
        pairs = class_totals(own.astype(np.int32) * count + given, count * count, part)
        return 1.0 * pairs, loss, errors, ranked_error

    def examine(label: int) -> tuple[list[Discrimination], ClassCurves, float | None]:
        ranking = Ranking.of(
            labels == label, positive if count == 2 else probability_of(label), weights
        )
        points = min(MOST_POINTS, max(FEWEST_POINTS, POINTS_IN_ALL // len(scored)))
        if count > 2:
            return [ranking.discrimination()], _curves(ranking, points), None
        steps: list[Callable[[], Any]] = [ranking.discrimination, ranking.negatives_precision]
        own, other = map_long(call, steps, len(labels))
        slope = calibration_slope(labels, scores[0], positive, weights, ranking)
        return [own._replace(average_precision=other), own], _curves(ranking, points), slope

    starts = range(0, len(labels) or 1, step)
    pairs, loss, squared_error, ranked_error = sum_threads(sums_from, starts)
    confusion = pairs.reshape(count, count)
    support, labelled = confusion.sum(axis=1), confusion.sum(axis=0)
    total = float(support.sum())
    ranked, curves, slopes = zip(*map_long(examine, scored, len(labels)), strict=True)
    each = list(map(_class_metrics, chain(*ranked), confusion.diagonal(), support, labelled))
    metrics = Metrics(
        rows=len(labels),
        log_loss=_ratio(loss if known_loss is None else known_loss, total),
        base_log_loss=float(entr(support / total).sum()) if total else None,
        accuracy=_ratio(confusion.trace(), total),
        brier=_ratio(squared_error, total),
        calibration_slope=slopes[0],
        confusion_matrix=confusion.tolist(),
        per_class=dict(zip(classes, each, strict=True)),
        **{name: _macro_average(each[scored.start :], name) for name in _AVERAGED},
    )
    if family.ordered:
        metrics.ranked_probability_score = _ratio(ranked_error, total)
        metrics.quadratic_kappa = quadratic_kappa(confusion.astype(float))
    return metrics, dict(zip(classes[scored.start :], curves, strict=True))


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
