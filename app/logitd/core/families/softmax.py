"""Three or more classes, with a score each. Only the differences of a row's scores matter.

A penalty makes the coefficients unique. Without one, the reference class's are held at zero.
"""

from collections.abc import Callable
from itertools import combinations

import numpy as np

from logitd.core.arrays import Flags, Floats, Integers
from logitd.core.design.matrix import Matrix, is_stackable
from logitd.core.families.family import ABSENT_SCORE, Family, bounded_exp

# Products of smaller probabilities are subnormal numbers, which are slow.
LEAST_PROBABILITY = 1e-100


class Softmax(Family):
    name = "softmax"
    shift_invariant = True

    @property
    def score_count(self) -> int:
        return self.classes

    def free(self, columns: Flags, present: Flags, penalized: bool) -> Flags:
        # An intercept says all there is to say about a class with no rows.
        free = np.outer(present | ~columns[0], columns)
        free[self._reference(present)] &= penalized
        return free

    def intercepts(self, class_weights: Floats, penalized: bool) -> Floats:
        present = class_weights > 0
        logs = np.log(np.where(present, class_weights, 1.0))
        origin = logs[present].mean() if penalized else logs[self._reference(present)]
        return np.where(present, logs - origin, ABSENT_SCORE)

    def identify(self, theta: Floats, free: Flags, penalized: bool) -> Floats:
        if not penalized:
            return np.asarray(theta - theta[self.reference_class])
        centred = theta.copy()
        centred[:, 0] -= theta[free[:, 0], 0].mean() if free[:, 0].any() else 0.0
        return centred

    def probabilities(self, scores: Floats) -> Floats:
        odds: Floats = np.exp(scores - scores.max(axis=0))
        # `sum` would add one row's classes in another order than many rows'.
        odds /= odds.cumsum(axis=0)[-1]
        return odds

    def probability_by_class(self, scores: Floats) -> Callable[[int], Floats]:
        top = scores.max(axis=0)
        normalizer = top + np.log(sum(np.exp(row - top) for row in scores))
        return lambda label: np.exp(scores[label] - normalizer)

    def decide(self, scores: Floats, threshold: float | None) -> Integers:
        return np.asarray(scores.argmax(axis=0))

    def losses_and_residuals(self, scores: Floats, labels: Integers) -> tuple[Floats, Floats]:
        own = _own_entries(labels)
        shifted = scores - scores.max(axis=0)
        odds = bounded_exp(shifted)
        own_odds = odds.take(own)
        # The other classes are summed apart, since 1 - p loses every digit as p nears 1.
        odds.put(own, 0.0)
        others = odds.sum(axis=0)
        odds.put(own, -others)
        odds /= others + own_odds
        return np.log1p(others + (own_odds - 1)) - shifted.take(own), odds

    def residuals(self, scores: Floats, labels: Integers) -> Floats:
        odds: Floats = np.exp(scores - np.maximum.reduce(scores))
        odds /= np.add.reduce(odds)
        odds[labels, np.arange(len(labels))] -= 1
        return odds

    def variances(self, scores: Floats, labels: Integers) -> Floats:
        probabilities = self.curvature(scores, labels)
        return probabilities * (1 - probabilities)

    def curvature(self, scores: Floats, labels: Integers) -> Floats:
        """The probabilities, with none that is zero."""
        odds = bounded_exp(scores - scores.max(axis=0))
        odds /= odds.sum(axis=0)
        return odds

    def curvature_times(self, curvature: Floats, moves: Floats) -> Floats:
        result = curvature * moves
        result -= curvature * result.sum(axis=0)
        return result

    def hessian(self, matrix: Matrix, curvature: Floats, weights: Floats | None) -> Floats:
        shares = np.maximum(curvature, LEAST_PROBABILITY)
        if weights is not None:
            shares *= np.sqrt(weights)
        return _pair_gram(matrix, shares)

    def margins(self, scores: Floats, labels: Integers) -> Floats:
        """How far each row's own class scores above each class."""
        return scores.take(_own_entries(labels)) - scores

    def margin_gram(self, matrix: Matrix, chosen: Flags, labels: Integers) -> Floats:
        return _pair_gram(matrix, chosen.astype(float))

    def _reference(self, present: Flags) -> int:
        return self.reference_class if present[self.reference_class] else int(present.argmax())


def _pair_gram(matrix: Matrix, shares: Floats) -> Floats:
    """The sum over rows and pairs of classes of share_a share_b (e_a - e_b)(e_a - e_b)' ⊗ x x'.

    With probabilities as shares this is the Hessian, in a form that never takes 1 - p.
    """
    k, size = len(shares), 1 + matrix.width
    if is_stackable(matrix.width, matrix.entries / matrix.rows):
        result = matrix.stacked_gram(shares).reshape(k, size, k, size)
    else:
        result = np.empty((k, size, k, size))
        for a, b in combinations(range(k), 2):
            result[a, :, b] = result[b, :, a] = matrix.gram(shares[a] * shares[b])
    own = np.arange(k)
    result[own, :, own] = 0.0
    totals = result.sum(axis=2)
    np.negative(result, out=result)
    result[own, :, own] = totals
    return result.reshape(k * size, k * size)


def _own_entries(labels: Integers) -> Integers:
    """Where each row's own class lies in a flattened [classes, n]."""
    return labels.astype(np.intp) * len(labels) + np.arange(len(labels))
