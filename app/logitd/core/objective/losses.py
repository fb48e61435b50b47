"""The log loss and its derivatives with respect to the scores, exact at any score.

Scores are [k, n]. With two classes k is 1, and the score is the log-odds of class 1. With more,
k is the number of classes.
"""

from typing import Protocol

import numpy as np

from logitd.core.arrays import Floats, Integers

# exp(-700) is still a normal number; subnormal ones slow every later product.
LARGEST_EXPONENT = 700.0


class Loss(Protocol):
    def probabilities(self, scores: Floats) -> Floats:
        """[classes, n]."""

    def losses_and_residuals(self, scores: Floats, labels: Integers) -> tuple[Floats, Floats]:
        """Each row's loss [n], and its derivative [k, n]: probability minus indicator."""

    def variances(self, scores: Floats) -> Floats:
        """[k, n]: the diagonal of each row's second derivative."""

    def curvature(self, scores: Floats) -> Floats:
        """[k, n]: what `curvature_times` needs to know of the scores."""

    def curvature_times(self, curvature: Floats, moves: Floats) -> Floats:
        """[k, n]: each row's second derivative times a change of its scores."""

    def margins(self, scores: Floats, labels: Integers) -> Floats:
        """[classes, n]: how far each row's own class scores above each class."""


class Logistic:
    def probabilities(self, scores: Floats) -> Floats:
        return 1 / (1 + _exp(np.concatenate([scores, -scores])))

    def losses_and_residuals(self, scores: Floats, labels: Integers) -> tuple[Floats, Floats]:
        # Working from the odds of the wrong class keeps tiny losses and residuals exact.
        signs = 1.0 - 2.0 * labels
        wrong = scores[0] * signs
        odds = _exp(wrong)
        losses = np.maximum(np.log1p(odds), wrong, out=wrong)
        signs *= odds
        odds += 1
        signs /= odds
        return losses, signs[None]

    def variances(self, scores: Floats) -> Floats:
        odds = _exp(-np.abs(scores))
        return odds / np.square(1 + odds)

    def curvature(self, scores: Floats) -> Floats:
        return self.variances(scores)

    def curvature_times(self, curvature: Floats, moves: Floats) -> Floats:
        return curvature * moves

    def margins(self, scores: Floats, labels: Integers) -> Floats:
        return np.concatenate([scores * labels, scores * (labels - 1.0)])


class Softmax:
    def probabilities(self, scores: Floats) -> Floats:
        odds = _exp(scores - scores.max(axis=0))
        odds /= odds.sum(axis=0)
        return odds

    def losses_and_residuals(self, scores: Floats, labels: Integers) -> tuple[Floats, Floats]:
        own = _own_entries(labels)
        shifted = scores - scores.max(axis=0)
        odds = _exp(shifted)
        own_odds = odds.take(own)
        # The other classes are summed apart, since 1 - p loses every digit as p nears 1.
        odds.put(own, 0.0)
        others = odds.sum(axis=0)
        odds.put(own, -others)
        odds /= others + own_odds
        return np.log1p(others + (own_odds - 1)) - shifted.take(own), odds

    def variances(self, scores: Floats) -> Floats:
        probabilities = self.probabilities(scores)
        return probabilities * (1 - probabilities)

    def curvature(self, scores: Floats) -> Floats:
        return self.probabilities(scores)

    def curvature_times(self, curvature: Floats, moves: Floats) -> Floats:
        result = curvature * moves
        result -= curvature * result.sum(axis=0)
        return result

    def margins(self, scores: Floats, labels: Integers) -> Floats:
        return scores.take(_own_entries(labels)) - scores


def loss_for(classes: int) -> Loss:
    return Logistic() if classes == 2 else Softmax()


def _own_entries(labels: Integers) -> Integers:
    """Where each row's own class lies in a flattened [classes, n]."""
    return labels.astype(np.intp) * len(labels) + np.arange(len(labels))


def _exp(values: Floats) -> Floats:
    bounded = values.clip(-LARGEST_EXPONENT, LARGEST_EXPONENT)
    np.exp(bounded, out=bounded)
    return bounded
