"""What solvers, inference and predictions need to know of a likelihood.

Parameters are theta, [k, 1 + p], intercept first. Each of its k rows gives every row of data one
score, so scores are [k, n]. A row of theta whose coefficients are not `free` is a parameter that
all rows of data share, such as a cut point. Labels are [n] class indices.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from logitd.core.arrays import Flags, Floats, Integers
from logitd.core.design.matrix import Matrix
from logitd.schemas.params import TrainParams

# exp(-700) is still a normal number; subnormal ones slow every later product.
LARGEST_EXPONENT = 700.0
# The score of a class with no rows. Its true optimum is minus infinity.
ABSENT_SCORE = -50.0
INTERCEPT = "(Intercept)"


class Dichotomy(NamedTuple):
    """Two sets of classes, among whose rows the model is a logistic regression."""

    negative: Flags
    positive: Flags
    contrast: Floats
    """[k]: the combination of a row's scores that is its log-odds of the positive set."""


@dataclass(frozen=True)
class Family(ABC):
    classes: int
    reference_class: int = 0

    name: ClassVar[str]
    """What a stored model knows it by."""
    shift_invariant: ClassVar[bool] = False
    """Whether adding one number to all of a row's scores changes nothing."""
    ordered: ClassVar[bool] = False
    """Whether the classes run from lowest to highest."""

    @staticmethod
    def suits(classes: int, params: TrainParams) -> bool:
        """Whether training may choose it."""
        return True

    @property
    @abstractmethod
    def score_count(self) -> int:
        """k."""

    @property
    def coefficient_rows(self) -> int:
        """How many rows of theta, from the first, have coefficients. The rest have an intercept."""
        return self.score_count

    @abstractmethod
    def free(self, columns: Flags, present: Flags, penalized: bool) -> Flags:
        """The entries of theta to estimate, given the usable [1 + p] and the classes with rows."""

    @abstractmethod
    def intercepts(self, class_weights: Floats, penalized: bool) -> Floats:
        """[k]: the scores that give each class its share of the weight."""

    def identify(self, theta: Floats, free: Flags, penalized: bool) -> Floats:
        """Of the thetas that fit equally well, the one to report."""
        return theta

    def reported_intercepts(self, intercepts: Floats) -> Floats:
        """[k, ...]: as the table of coefficients shows them. It is linear, so errors follow."""
        return intercepts

    def reported(self, theta: Floats) -> Floats:
        return np.column_stack([self.reported_intercepts(theta[:, 0]), theta[:, 1:]])

    def class_intercepts(self, intercepts: Floats) -> Floats:
        """For each row with coefficients, the intercept of the class that it favours."""
        return intercepts

    def intercept_names(self, classes: Sequence[str]) -> list[str]:
        return [INTERCEPT] * self.score_count

    @abstractmethod
    def probabilities(self, scores: Floats) -> Floats:
        """[classes, n]. No row's bits depend on another row."""

    @abstractmethod
    def probability_by_class(self, scores: Floats) -> Callable[[int], Floats]:
        """One class at a time, so that a thousand classes need no second copy of the scores."""

    def dichotomies(self, sizes: Floats) -> Iterator[Dichotomy]:
        """Those with the most rows first, given each class's: the commonest against each other."""
        commonest, *others = np.argsort(-sizes, kind="stable")
        for other in others:
            low, high = np.arange(self.classes) == np.sort([commonest, other])[:, None]
            yield Dichotomy(low, high, (1.0 * high - low)[-self.score_count :])

    def decide(self, scores: Floats, threshold: float | None) -> Integers:
        """Each row's predicted class."""
        return np.asarray(self.probabilities(scores).argmax(axis=0))

    @abstractmethod
    def losses_and_residuals(self, scores: Floats, labels: Integers) -> tuple[Floats, Floats]:
        """Each row's log loss [n] and its derivative [k, n], exact at any score."""

    def probabilities_and_residuals(self, scores: Floats, label: int) -> tuple[Floats, Floats]:
        """Of one class, [n] and [k, n], as if every row had it."""
        losses, residuals = self.losses_and_residuals(scores, np.full(scores.shape[1], label))
        return np.exp(-losses), residuals

    def residuals(self, scores: Floats, labels: Integers) -> Floats:
        """For mini-batches, where speed counts and the far tails do not."""
        return self.losses_and_residuals(scores, labels)[1]

    @abstractmethod
    def variances(self, scores: Floats, labels: Integers) -> Floats:
        """[k, n]: the diagonal of each row's second derivative."""

    @abstractmethod
    def curvature(self, scores: Floats, labels: Integers) -> Floats:
        """[any, n]: numbers, none negative, from which the next two know the second derivative."""

    @abstractmethod
    def curvature_times(self, curvature: Floats, moves: Floats) -> Floats:
        """[k, n]: each row's second derivative times a change of its scores."""

    @abstractmethod
    def hessian(self, matrix: Matrix, curvature: Floats, weights: Floats | None) -> Floats:
        """Of the summed loss, for a flattened theta. Products have the precision of `curvature`."""

    @abstractmethod
    def margins(self, scores: Floats, labels: Integers) -> Floats:
        """[any, n]: linear in the scores. A row's loss falls to zero as its margins grow."""

    @abstractmethod
    def margin_gram(self, matrix: Matrix, chosen: Flags, labels: Integers) -> Floats:
        """A Gram matrix whose null vectors are the changes of theta that move no chosen margin."""


def bounded_exp(values: Floats) -> Floats:
    bounded = values.clip(-LARGEST_EXPONENT, LARGEST_EXPONENT)
    np.exp(bounded, out=bounded)
    return bounded
