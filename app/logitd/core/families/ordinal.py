"""Ordered classes by proportional odds: the log-odds of being above a cut point are x b less it.

The first score is x b less the first cut point, so that it has an intercept like any other
family's. Each further score is how far a later cut point lies beyond the first.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

import numpy as np
from scipy.special import expit

from logitd.core.arrays import Flags, Floats, Integers
from logitd.core.design.matrix import Matrix
from logitd.core.families.family import LARGEST_EXPONENT, Dichotomy, Family, bounded_exp
from logitd.schemas.params import TrainParams


class Ordinal(Family):
    name = "ordinal"
    ordered = True

    @staticmethod
    def suits(classes: int, params: TrainParams) -> bool:
        return bool(params.ordinal)

    @property
    def score_count(self) -> int:
        return self.classes - 1

    @property
    def coefficient_rows(self) -> int:
        return 1

    def free(self, columns: Flags, present: Flags, penalized: bool) -> Flags:
        free = np.zeros((self.score_count, len(columns)), bool)
        free[0], free[:, 0] = columns, True
        return free

    def intercepts(self, class_weights: Floats, penalized: bool) -> Floats:
        below, above = class_weights.cumsum()[:-1], class_weights[::-1].cumsum()[-2::-1]
        cuts = np.log(below) - np.log(above)
        return np.append(-cuts[0], cuts[1:] - cuts[0])

    def reported_intercepts(self, intercepts: Floats) -> Floats:
        """The cut points."""
        return np.concatenate([-intercepts[:1], intercepts[1:] - intercepts[:1]])

    def class_intercepts(self, intercepts: Floats) -> Floats:
        """Of the log-odds of the highest class."""
        return -self.reported_intercepts(intercepts)[-1:]

    def intercept_names(self, classes: Sequence[str]) -> list[str]:
        return [f"{low}|{high}" for low, high in pairwise(classes)]

    def probabilities(self, scores: Floats) -> Floats:
        edges = _edges(scores)
        return _between(scores[0], edges[:-1], edges[1:])

    def probability_by_class(self, scores: Floats) -> Callable[[int], Floats]:
        ends = np.full(scores.shape[1], np.inf)
        edges = [-ends, np.zeros(len(ends)), *scores[1:], ends]
        return lambda label: _between(scores[0], edges[label], edges[label + 1])

    def dichotomies(self, sizes: Floats) -> Iterator[Dichotomy]:
        """The classes above a cut point against those below it, the most even first."""
        for cut in np.argsort(np.abs(sizes.cumsum()[:-1] - sizes.sum() / 2), kind="stable"):
            contrast = np.zeros(self.score_count)
            contrast[cut], contrast[0] = -1, 1
            above = np.arange(self.classes) > cut
            yield Dichotomy(~above, above, contrast)

    def losses_and_residuals(self, scores: Floats, labels: Integers) -> tuple[Floats, Floats]:
        """Where cut points cross, the loss is no number."""
        margins, width = _sides(scores, labels)
        odds = bounded_exp(-margins)
        losses = np.maximum(np.log1p(odds), -margins).sum(axis=0)
        odds /= 1 + odds
        with np.errstate(invalid="ignore", divide="ignore"):
            narrowness = _narrowness(width)
            losses += np.log1p(narrowness)
        losses[width <= 0] = np.nan
        lower, upper = odds
        residuals = self._by_score(labels, upper - lower, lower + narrowness, -upper - narrowness)
        return losses, residuals

    def variances(self, scores: Floats, labels: Integers) -> Floats:
        lower, upper, both, _ = self.curvature(scores, labels)
        return self._by_score(labels, lower + upper, lower + both, upper + both)

    def curvature(self, scores: Floats, labels: Integers) -> Floats:
        """In a row's lower margin, in its upper one, and in their sum; then its label."""
        margins, width = _sides(scores, labels)
        odds, narrowness = np.exp(-np.abs(margins)), _narrowness(width)
        return np.vstack([odds / np.square(1 + odds), narrowness * (1 + narrowness), labels])

    def curvature_times(self, curvature: Floats, moves: Floats) -> Floats:
        labels = curvature[3].astype(np.intp)
        changes = self.margins(moves, labels)
        lower, upper = curvature[:2] * changes
        both = curvature[2] * changes.sum(axis=0)
        return self._by_score(labels, lower - upper, -lower - both, upper + both)

    def hessian(self, matrix: Matrix, curvature: Floats, weights: Floats | None) -> Floats:
        """With zeros for the coefficients of cut points, which are never free."""
        labels, k, size = curvature[3].astype(np.intp), self.score_count, 1 + matrix.width
        parts = curvature[:3] if weights is None else curvature[:3] * weights
        lower, upper, _ = parts
        result = np.zeros((k, size, k, size))
        # Among cut points: each is the upper edge of one class and the lower edge of the next.
        lowers, uppers, boths = (np.bincount(labels, part, self.classes) for part in parts)
        cuts = np.diag((uppers + boths)[:-1] + (lowers + boths)[1:])
        result[:, 0, :, 0] = cuts - np.diag(boths[1:-1], 1) - np.diag(boths[1:-1], -1)
        result[:, 0, 0] = matrix.transposed_times(self._by_score(labels, 0.0, -lower, -upper))
        result[0, :, :, 0] = result[:, 0, 0].T
        result[0, :, 0] = matrix.gram((lower + upper).astype(curvature.dtype, copy=False))
        return result.reshape(k * size, k * size)

    def margins(self, scores: Floats, labels: Integers) -> Floats:
        """How far a row lies above its class's lower cut point, and below its upper one."""
        return np.where(self._has_edges(labels), _sides(scores, labels)[0], 0.0)

    def margin_gram(self, matrix: Matrix, chosen: Flags, labels: Integers) -> Floats:
        counted = chosen & self._has_edges(labels)
        return self.hessian(matrix, np.vstack([counted, np.zeros(len(labels)), labels]), None)

    def _has_edges(self, labels: Integers) -> Flags:
        return np.array([labels > 0, labels < self.score_count])

    def _by_score(
        self, labels: Integers, first: Floats | float, lower: Floats, upper: Floats
    ) -> Floats:
        """[k, n], from each row's values for the first score and for its class's two edges."""
        by_edge, places = np.zeros((self.classes + 1, len(labels))), _places(labels)
        by_edge.put(places[0], lower)
        by_edge.put(places[1], upper)
        by_edge[1] = first
        return by_edge[1:-1]


def class_bounds(intercepts: Floats) -> tuple[Floats, Floats, Floats]:
    """For exports. At the first score s, a class has the probability
    sigmoid(s - lower) x sigmoid(upper - s) x factor."""
    edges = _edges(intercepts[:, None])[:, 0]
    return edges[:-1], edges[1:], -np.expm1(-np.diff(edges))


def _edges(scores: Floats) -> Floats:
    """[classes + 1, n]: the first score of a row of class c is between edges c and c + 1."""
    edges = np.empty((len(scores) + 2, scores.shape[1]))
    edges[0], edges[1], edges[2:-1], edges[-1] = -np.inf, 0.0, scores[1:], np.inf
    return edges


def _places(labels: Integers) -> Integers:
    """[2, n]: where each row's lower and upper edge lie in the flattened edges."""
    rows = len(labels)
    return labels.astype(np.intp) * rows + np.arange(2 * rows).reshape(2, rows)


def _sides(scores: Floats, labels: Integers) -> tuple[Floats, Floats]:
    """Each row's margins to its two edges, and the width of its class."""
    lower, upper = _edges(scores).take(_places(labels))
    return np.array([scores[0] - lower, upper - scores[0]]), upper - lower


def _narrowness(width: Floats) -> Floats:
    return 1 / np.expm1(np.minimum(width, LARGEST_EXPONENT))


def _between(score: Floats, lower: Floats, upper: Floats) -> Floats:
    """The difference of two sigmoids, as a product in which nothing cancels."""
    return np.asarray(expit(score - lower) * expit(upper - score) * -np.expm1(lower - upper))
