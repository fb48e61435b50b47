"""What a solve is given and what it returns, all in the user's units.

Every solver minimizes, with b the coefficients without the intercept:

    weighted mean log loss + alpha * (l1_ratio * |b|_1 + (1 - l1_ratio) / 2 * |b|_2^2)

Two classes have one row of coefficients, the positive class's. More have one row each.
"""

from dataclasses import dataclass

from logitd.core.arrays import Flags, Floats
from logitd.core.design.blocks import Blocks


@dataclass(frozen=True)
class Problem:
    blocks: Blocks
    classes: int
    alpha: float = 0.0
    l1_ratio: float = 0.0
    fit_intercept: bool = True
    standardized: Flags | None = None
    """[p]: the columns that the penalty sees divided by their weighted population deviation."""
    reference_class: int = 0
    """Of three or more classes, the one whose row is zero in an unpenalized fit."""


@dataclass(frozen=True)
class Controls:
    """How to solve. Fields mean what the training parameters of the same names do."""

    solver: str = "auto"
    max_iter: int | None = None
    tol: float | None = None
    seed: int = 0

    standardize: bool = True
    learning_rate: float | str = "auto"
    schedule: str | None = None
    batch_size: int = 128
    momentum: float = 0.9
    decay: float = 0.9
    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-8
    stop_loss: float | None = None
    patience: int | None = None
    validation: Blocks | None = None
    """The held-out rows that `patience` watches."""


@dataclass(frozen=True)
class Separation:
    columns: tuple[int, ...]
    """The columns that tell classes apart without error."""
    unbounded: Flags
    """[k, 1 + p], intercept first: the estimates that have no finite optimum."""


@dataclass(frozen=True)
class Run:
    """What a solver returns. `theta` is in the objective's coordinates."""

    solver: str
    theta: Floats
    converged: bool
    stop_reason: str
    iterations: int
    max_iter: int
    tol: float
    separation: Separation | None = None
    learning_rate: float | None = None
    schedule: str | None = None


@dataclass(frozen=True)
class Solution:
    theta: Floats
    """[k, 1 + p]: each row is an intercept, then the coefficients."""
    solver: str
    """The solver that ran, which is never `auto`."""
    converged: bool
    stop_reason: str
    iterations: int
    objective: float
    gradient_norm: float
    """The largest entry of the objective's smallest subgradient, on standardized columns."""
    log_likelihood: float
    """Summed over rows, with their weights as given."""
    max_iter: int
    tol: float
    learning_rate: float | None = None
    schedule: str | None = None
    collinear: tuple[tuple[int, ...], ...] = ()
    """Unpenalized fits: groups of columns that depend on each other, or on the intercept."""
    dropped: tuple[int, ...] = ()
    """The columns of those groups that were held at zero."""
    separation: Separation | None = None

    @property
    def intercept(self) -> Floats:
        return self.theta[:, 0]

    @property
    def coefficients(self) -> Floats:
        return self.theta[:, 1:]
