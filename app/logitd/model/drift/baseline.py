"""What a model keeps of its training rows' distribution."""

import math

from logitd.model.base import Storable, require

_MOST_ROWS = 1e300


class Distribution(Storable, frozen=True):
    rows: float
    """The effective sample size."""
    shares: tuple[float, ...]
    """Of each bin, rounded."""

    def __post_init__(self) -> None:
        require(0 < self.rows < _MOST_ROWS, "a baseline has no rows")
        whole = math.isclose(math.fsum(self.shares), 1, abs_tol=1e-3)
        require(whole and min(self.shares) >= 0, "a baseline's shares do not sum to 1")


class Histogram(Storable, frozen=True, omit_defaults=True):
    column: str | None
    """None for the score."""
    edges: tuple[float, ...]
    """Where bins of numbers start; or the positions of the levels that have a bin of their own."""
    training: Distribution
    """The table's rows as they are."""
    alternatives: tuple[Distribution, ...] = ()
    """What sound rows may be like instead: as the weights say, as held-out rows are, or both."""

    def __post_init__(self) -> None:
        require(list(self.edges) == sorted(self.edges), "a baseline's edges do not rise")


Baseline = tuple[Histogram, ...]
"""The features that the model uses, and last its score."""
