"""Two classes. The one score is the log-odds of class 1, the positive one."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from logitd.core.arrays import Flags, Floats, Integers
from logitd.core.design.matrix import Matrix
from logitd.core.families.family import ABSENT_SCORE, Family, bounded_exp
from logitd.schemas.params import TrainParams
from logitd.schemas.params.values import DEFAULT_THRESHOLD


class Binary(Family):
    name = "binary"
    score_count = 1

    @staticmethod
    def suits(classes: int, params: TrainParams) -> bool:
        return classes == 2

    def free(self, columns: Flags, present: Flags, penalized: bool) -> Flags:
        # With one class alone, an intercept says all there is to say.
        return np.array([columns & (present.all() or not columns[0])])

    def intercepts(self, class_weights: Floats, penalized: bool) -> Floats:
        present = class_weights > 0
        return np.diff(np.log(class_weights) if present.all() else ABSENT_SCORE * ~present)

    def probabilities(self, scores: Floats) -> Floats:
        return np.asarray(expit(np.concatenate([-scores, scores])))

    def probability_by_class(self, scores: Floats) -> Callable[[int], Floats]:
        return lambda label: expit(scores[0] if label else -scores[0])

    def decide(self, scores: Floats, threshold: float | None) -> Integers:
        positive = expit(scores[0]) >= (DEFAULT_THRESHOLD if threshold is None else threshold)
        return np.asarray(positive, np.intp)

    def losses_and_residuals(self, scores: Floats, labels: Integers) -> tuple[Floats, Floats]:
        # Working from the odds of the wrong class keeps tiny losses and residuals exact.
        signs = 1.0 - 2.0 * labels
        wrong = scores[0] * signs
        odds = bounded_exp(wrong)
        losses = np.maximum(np.log1p(odds), wrong, out=wrong)
        signs *= odds
        odds += 1
        signs /= odds
        return losses, signs[None]

    def probabilities_and_residuals(self, scores: Floats, label: int) -> tuple[Floats, Floats]:
        sign = 1.0 - 2.0 * label
        against = bounded_exp(sign * scores[0])
        probabilities = 1 / (1 + against)
        return probabilities, (sign * against * probabilities)[None]

    def residuals(self, scores: Floats, labels: Integers) -> Floats:
        return np.asarray(expit(scores) - labels)

    def variances(self, scores: Floats, labels: Integers) -> Floats:
        odds = bounded_exp(-np.abs(scores))
        return odds / np.square(1 + odds)

    def curvature(self, scores: Floats, labels: Integers) -> Floats:
        return self.variances(scores, labels)

    def curvature_times(self, curvature: Floats, moves: Floats) -> Floats:
        return curvature * moves

    def hessian(self, matrix: Matrix, curvature: Floats, weights: Floats | None) -> Floats:
        weighted = curvature[0] if weights is None else curvature[0] * weights
        return matrix.gram(weighted.astype(curvature.dtype, copy=False))

    def margins(self, scores: Floats, labels: Integers) -> Floats:
        return scores * (2.0 * labels - 1.0)

    def margin_gram(self, matrix: Matrix, chosen: Flags, labels: Integers) -> Floats:
        return matrix.gram(chosen[0].astype(float))
