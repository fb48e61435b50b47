"""A normal prior for each run of coefficients, and Fellner and Schall's update of its variance.

The update is the run's squared size over its effective degrees of freedom. Its fixed point is the
maximum of the marginal likelihood, in Laplace's approximation (Wood and Fasiolo, 2017).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from logitd.core.arrays import Floats
from logitd.core.penalties.block_ridge import BlockRidge

# The usual variance counts for this many degrees of freedom, which steadies a term that has few.
USUAL_WEIGHT = 0.5


@dataclass(frozen=True)
class Variance:
    usual: float
    value: float
    freedom: float = 0.0
    """The effective degrees of freedom at the last update."""

    @staticmethod
    def around(usual: float) -> "Variance":
        return Variance(usual, usual)

    def updated(self, squares: float, freedom: float) -> Self:
        value = (squares + USUAL_WEIGHT * self.usual) / (max(freedom, 0.0) + USUAL_WEIGHT)
        return replace(self, value=float(value), freedom=float(freedom))


@dataclass(frozen=True)
class Prior:
    """Its covariance is `variance` times the inverse of `shape`, plus the line's."""

    variance: Variance
    shape: Floats | None = None
    """None stands for the identity, where that would be a number or a large matrix."""
    line: tuple[Floats, Variance] | None = None
    """A direction with a variance of its own."""

    @property
    def freedom(self) -> float:
        return self.variance.freedom + (self.line[1].freedom if self.line else 0.0)

    @cached_property
    def precision(self) -> Floats:
        assert self.shape is not None
        precision = self.shape / self.variance.value
        if self.line is not None:  # By Sherman and Morrison's formula.
            direction, variance = self.line
            pulled = precision @ direction
            precision -= np.outer(pulled, pulled / (1 / variance.value + direction @ pulled))
        return precision

    def updated(self, b: Floats, posterior: Floats, copies: int) -> Self:
        """`b` is [k, m], with `copies` independent rows. `posterior` is the covariance of a row,
        or with no `shape` its diagonal."""
        variance = self.variance
        if self.shape is None:
            freedom = copies * (len(posterior) - posterior.sum() / variance.value)
            return replace(self, variance=variance.updated(float(np.vdot(b, b)), freedom))
        precision, line = self.precision, None
        penalty = float(np.vdot(b, b @ precision))
        freedom = copies * (len(precision) - float(np.vdot(posterior, precision)))
        if self.line is not None:
            direction, own = self.line
            pulled = precision @ direction
            own_penalty = own.value * float(np.square(b @ pulled).sum())
            own_freedom = copies * own.value * float(pulled @ (direction - posterior @ pulled))
            line = direction, own.updated(own.value * own_penalty, own_freedom)
            penalty, freedom = penalty - own_penalty, freedom - own_freedom
        return replace(
            self, variance=variance.updated(variance.value * penalty, freedom), line=line
        )


def penalty_of(priors: Sequence[Prior], spans: Sequence[slice], alpha: float) -> BlockRidge:
    """`spans` are the priors' entries of theta's rows. `alpha` is 1 over the number of rows."""
    ridge, blocks = np.zeros(max(span.stop for span in spans)), []
    for prior, span in zip(priors, spans, strict=True):
        if prior.shape is None:
            ridge[span] = 1 / prior.variance.value
        else:
            blocks.append((span, prior.precision))
    return BlockRidge(alpha, ridge, tuple(sorted(blocks, key=lambda block: block[0].start)))
