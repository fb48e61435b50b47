"""Do the rows' successes scatter about the fit more than independent trials would?

Pearson's statistic is compared with a chi-squared distribution that is scaled to its variance. That
is far above the usual one where rows have few trials and successes are rare.
"""

import numpy as np
from scipy.special import chdtrc

from logitd.training.diagnostics.finding import Finding, failed, passed, skipped
from logitd.training.diagnostics.sample import Sample
from logitd.training.fitting.fit import Fitted

LEVEL = 0.005
# Errors are then about a tenth too small.
HIGH_DISPERSION = 1.2
LEAST_VARIANCE = 1e-12


def overdispersion(fitted: Fitted, sample: Sample) -> Finding | None:
    params, outcomes = fitted.params, fitted.data.outcomes
    if (counts := outcomes.counts) is None:
        return None
    trials, (_, successes) = counts.of_rows(outcomes.used)
    scores = fitted.scores[:, : len(trials)] + fitted.shift[:, None]
    failure, success = fitted.problem.family.probabilities(scores)
    estimates = (
        np.count_nonzero(fitted.solution.theta) if fitted.freedom is None else 1 + fitted.freedom
    )
    degrees = len(trials) - round(float(estimates))
    if degrees < 1 or trials.max() < 2:
        return skipped("The test needs rows of several trials, and more rows than estimates.")

    variances = np.maximum(trials * success * failure, LEAST_VARIANCE)
    statistic = float((np.square(successes - trials * success) / variances).sum())
    # Each row's part has a mean of 1, and this variance. A row that is all but certain is capped.
    spread = np.minimum(2 + 1 / variances - 6 / trials, 10 * len(trials))
    scale = max(float(spread.mean()) / 2, 1.0)
    dispersion, p_value = statistic / degrees, float(chdtrc(degrees / scale, statistic / scale))
    figures = {"dispersion": dispersion, "statistic": statistic, "df": degrees, "p_value": p_value}
    if p_value >= LEVEL or dispersion <= HIGH_DISPERSION:
        return passed("The successes scatter about as independent trials would.", **figures)
    found = f"The successes vary {dispersion:.3g} times as much as independent trials would"
    if params.group_by:
        return passed(f"{found}, which `group_by` allows for.", **figures)
    return failed(
        f"{found}, so standard errors would be about {dispersion**0.5:.2g} times too small, and "
        "validation may flatter the model. Add the features or curves that it lacks, or give each "
        "row an id and name that in `group_by`.",
        filter(None, [params.target, params.trials]),
        **figures,
    )
