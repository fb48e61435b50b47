"""What a fit knows about the uncertainty of its estimates."""

from dataclasses import dataclass, field

from logitd.core.arrays import Floats


@dataclass(frozen=True)
class Inference:
    """Arrays are [k, 1 + p]: the reported intercept, then the terms. NaN marks none."""

    method: str | None = None
    reason: str | None = None
    """Why no term has inference. The fields below are then empty."""
    std_errors: Floats | None = None
    p_values: Floats | None = None
    ci_low: Floats | None = None
    ci_high: Floats | None = None
    term_reasons: dict[str, tuple[int, ...]] = field(default_factory=dict)
    """Why some estimates have none: each reason with its flat indices into [k, 1 + p]."""
    factor: Floats | None = None
    """[1 + p, r], for two classes: times its own transpose, the estimates' covariance.

    The covariance itself would cancel to nothing for a column far from zero, such as Unix times.
    """
