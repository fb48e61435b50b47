"""What a solve is given and what it returns."""

from dataclasses import dataclass, field, replace

from logitd.core.arrays import Flags, Floats
from logitd.core.design.blocks import Blocks
from logitd.core.families.family import Family
from logitd.core.penalties.elastic_net import ElasticNet
from logitd.core.penalties.penalty import Penalty


@dataclass(frozen=True)
class FitProblem:
    blocks: Blocks
    family: Family
    penalty: Penalty = field(default=ElasticNet(0.0))
    fit_intercept: bool = True
    standardized: Flags | bool = False
    """[p]: the columns that the penalty sees divided by their weighted population deviation."""

    def with_alpha(self, alpha: float) -> "FitProblem":
        return replace(self, penalty=replace(self.penalty, alpha=alpha))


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
class Point:
    """The objective at a theta, in the objective's own coordinates."""

    theta: Floats
    value: float
    gradient: Floats
    """Of the loss and the penalty's quadratic part; 0 where theta is not free."""
    gradient_norm: float
    """The largest entry of the smallest subgradient, on standardized columns."""
    loss: float
    """The weighted mean log loss alone."""
    loss_gradient: Floats


@dataclass(frozen=True)
class Solution:
    theta: Floats
    """[k, 1 + p], in the user's units: each row is an intercept, then the coefficients."""
    point: Point
    solver: str
    """The solver that ran, which is never `auto`."""
    converged: bool
    stop_reason: str
    iterations: int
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
    def objective(self) -> float:
        return self.point.value

    @property
    def gradient_norm(self) -> float:
        return self.point.gradient_norm

    @property
    def intercept(self) -> Floats:
        return self.theta[:, 0]

    @property
    def coefficients(self) -> Floats:
        return self.theta[:, 1:]
