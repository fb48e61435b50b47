"""What solvers need to know of a penalty. For each row t of theta, it is

    t' Q t / 2  +  sum over entries of (below * t if t < 0 else above * t)

The quadratic part has a curvature, Q. The other part has a kink at zero, and a proximal step. An
infinite slope forbids its side of zero. Arrays are [1 + p], and 0 for the intercept.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from logitd.core.arrays import Floats, Integers, read_only


@dataclass(frozen=True)
class Penalty(ABC):
    """Where Q is not diagonal, override `blocks`, `curvature_times` and `add_curvature`. Where a
    field has a value for each entry, override `select`."""

    alpha: float
    """The overall strength. With 0, a fit counts as unpenalized."""
    unit: Floats = field(default_factory=lambda: np.ones(1), kw_only=True)
    """What is penalized is `unit * theta`. The objective sets it, to standardize columns."""

    def __post_init__(self) -> None:
        read_only(self.unit)

    @cached_property
    @abstractmethod
    def diagonal(self) -> Floats:
        """Of Q."""

    @cached_property
    def blocks(self) -> tuple[tuple[slice, Floats], ...]:
        """The runs of entries that Q ties together, in order, each with its block of Q."""
        return ()

    @cached_property
    @abstractmethod
    def slopes(self) -> tuple[Floats, Floats]:
        """Below zero and above it."""

    @cached_property
    def is_smooth(self) -> bool:
        return not np.any(self.slopes)

    def select(self, entries: Integers) -> Self:
        """On these entries of theta's rows, with the others at zero."""
        return replace(self, unit=self.unit[entries])

    def curvature_times(self, vectors: Floats) -> Floats:
        """Q times each row. At theta, this is the gradient of the quadratic part."""
        return self.diagonal * vectors

    def add_curvature(self, matrix: Floats) -> None:
        """Add Q in place."""
        np.einsum("ii->i", matrix)[:] += self.diagonal

    def value(self, theta: Floats) -> float:
        kinked = 0.0 if self.is_smooth else np.vdot(theta, self.slope_at(theta))
        return float(np.vdot(theta, self.curvature_times(theta)) / 2 + kinked)

    def slope_at(self, theta: Floats) -> Floats:
        """Of the kinked part; 0 at the kink."""
        below, above = self.slopes
        return np.where(theta > 0, above, np.where(theta < 0, below, 0.0))

    def kinked_change(self, start: Floats, end: Floats) -> float:
        if self.is_smooth:
            return 0.0
        return float((self.slope_at(end) * end - self.slope_at(start) * start).sum())

    def smallest_subgradient(self, theta: Floats, gradient: Floats) -> Floats:
        """Of an objective whose smooth part has this gradient. It is zero just at the optimum."""
        if self.is_smooth:
            return gradient
        return gradient + np.where(theta == 0, (-gradient).clip(*self.slopes), self.slope_at(theta))

    def proximal_step(self, theta: Floats, length: Floats | float) -> Floats:
        """Of the kinked part: soft thresholding, with a length that may differ by entry."""
        below, above = self.slopes
        return theta - np.minimum(np.maximum(theta, length * below), length * above)
