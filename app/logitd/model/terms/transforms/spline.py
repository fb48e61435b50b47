"""A natural cubic spline with the knots and the basis of R's `ns(x, df)`.

It is a cubic between knots and a straight line beyond the outer two. The basis is stored as those
polynomials, so a row has four entries however many knots there are: the powers of its distance
from the knot before it.
"""

import math
from functools import cached_property
from typing import Any, Self

import numpy as np

from logitd.core.arrays import Floats
from logitd.model.base import require
from logitd.model.features.base import Variable
from logitd.model.terms.factor import ONE, Entry, Factor, Inputs
from logitd.model.terms.operations import BATCH, Operations
from logitd.model.terms.transforms.transform import TrainingColumn, Transform, is_rising

MOST_DF = 30
ORDER = 4


class NaturalSpline(Factor, Transform, frozen=True, tag="spline"):
    knots: tuple[float, ...]
    """The distinct ones, from the least training value to the greatest."""
    polynomials: tuple[tuple[float, ...], ...]
    """For each basis function, the four coefficients of each piece in turn. Distances are in units
    of the training range."""

    usage = f'{{"spline": 3}}, with 1 to {MOST_DF} degrees of freedom'
    regressor_kind = "spline"

    def __post_init__(self) -> None:
        require(2 <= len(self.knots) <= self.width + 1 <= MOST_DF + 1, "too few or too many knots")
        require(is_rising(self.knots), "the knots do not rise")
        require(set(map(len, self.polynomials)) == {self.positions}, "a piece has no polynomial")

    @staticmethod
    def accepts(argument: Any) -> bool:
        return type(argument) is int and 1 <= argument <= MOST_DF

    @staticmethod
    def fewest_values(argument: Any) -> int:
        return int(argument) + 1

    @classmethod
    def fit(cls, column: TrainingColumn, argument: Any) -> Self:
        values = np.fmax.reduce(column.read()[0].reshape(column.copies, -1))
        knots = _knots(values[~np.isnan(values)], argument)
        polynomials = _polynomials((knots - knots[0]) / (knots[-1] - knots[0])).tolist()
        distinct = tuple(np.unique(knots).tolist())
        return cls(column.feature.spec.name, 0, distinct, tuple(map(tuple, polynomials)))

    @property
    def width(self) -> int:
        return len(self.polynomials)

    @property
    def positions(self) -> int:
        return ORDER * (len(self.knots) + 1)

    def names(self, variable: Variable) -> list[str]:
        return [f"ns({variable.name}, {self.width}){at + 1}" for at in range(self.width)]

    def entries(self, inputs: Inputs, ops: Operations) -> list[Entry]:
        x, knots = inputs[self.column][self.variable], self.knots
        piece = ops.bin(x, knots)
        t = (x - ops.take((knots[0], *knots), piece)) / (knots[-1] - knots[0])
        first, square = piece * ORDER, t * t
        return [(first, ONE), (first + 1, t), (first + 2, square), (first + 3, square * t)]

    def basis(self, inputs: Inputs) -> list[Entry]:
        entries = self.entries(inputs, BATCH)
        functions = enumerate(self._polynomials)
        return [(code, sum(row.take(at) * x for at, x in entries)) for code, row in functions]

    def table(self, b: Floats) -> Floats:
        return b @ self._polynomials

    @cached_property
    def _polynomials(self) -> Floats:
        return np.array(self.polynomials)


def _knots(values: Floats, df: int) -> Floats:
    """The df + 1 quantiles, from least to greatest. Ties may repeat inner ones."""
    shares = np.linspace(0, 1, df + 1)
    knots: Floats = np.quantile(values, shares) if len(values) else np.zeros(df + 1)
    low, inner, high = knots[0], knots[1:-1], knots[-1]
    if low == high:  # A validation split may leave a column constant.
        return np.linspace(float(low), float(low + max(abs(low), 1)), df + 1)
    if len(inner) and (inner[-1] == low or inner[0] == high):  # R gives up here.
        return np.asarray(np.quantile(np.unique(values), shares))
    # As R does, a knot on the boundary moves an eighth of the way to the next one.
    for boundary in (low, high):
        if (tied := inner == boundary).any():
            nearest = inner[~tied][0 if boundary == low else -1]
            inner[tied] += (nearest - boundary) / 8
    return knots


def _polynomials(knots: Floats) -> Floats:
    """[df, pieces * 4], for knots from 0 to 1."""
    from scipy.interpolate import BSpline  # Slow to import, and only training needs it.

    padded = np.pad(knots, ORDER - 1, "edge")
    # The first B-spline is left out for the intercept. Of the rest, the combinations that are
    # straight at both ends are the last columns of Q, which are those that R takes.
    b_splines = np.eye(len(padded) - ORDER)[:, 1:]
    curvature = BSpline(padded, b_splines, ORDER - 1)([0.0, 1.0], nu=2)
    natural = np.linalg.qr(curvature.T + 0.0, mode="complete").Q[:, 2:]
    basis = BSpline(padded, b_splines @ natural, ORDER - 1)
    starts = np.append(0.0, np.unique(knots))
    pieces = np.stack([basis(starts, nu=n).T / math.factorial(n) for n in range(ORDER)], axis=-1)
    pieces[:, [0, -1], 2:] = 0
    return pieces.reshape(len(pieces), -1)
