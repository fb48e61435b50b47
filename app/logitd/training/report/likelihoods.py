"""Figures for the fit as a whole: deviances, information criteria, the likelihood-ratio test."""

import math

from scipy.special import chdtrc, gammaln, xlogy

from logitd.core.inference.covariance import null_log_likelihood
from logitd.core.objective.objective import Objective
from logitd.core.solvers.firth.profiles import model_deviance
from logitd.schemas.reports.statistics import FitStatistics
from logitd.training.fitting.fit import Fitted

DEPENDENT = (
    "AIC, BIC and the likelihood-ratio test assume independent rows of equal standing, which "
    "sampling weights and `group_by` rule out."
)
FIRTH = "AIC and BIC need the likelihood's own maximum. The test is on the penalized likelihood."


def log_likelihood(fitted: Fitted) -> float:
    """With `trials`, it counts the orders in which a row's successes could have come, as in R."""
    if (counts := fitted.data.outcomes.counts) is None or fitted.class_weights is not None:
        return fitted.solution.log_likelihood
    trials, outcomes = counts.of_rows(fitted.selection.rows)
    orders = gammaln(trials + 1).sum() - gammaln(outcomes + 1).sum()
    return fitted.solution.log_likelihood + float(orders)


def _saturated(fitted: Fitted) -> float:
    """The solver's log likelihood, if each row of the table had a probability of its own."""
    if (counts := fitted.data.outcomes.counts) is None:
        return 0.0
    trials, outcomes = counts.of_rows(fitted.selection.rows)
    return float(xlogy(outcomes, outcomes / trials).sum())


def fit_statistics(
    fitted: Fitted, objective: Objective | None, reason: str | None
) -> FitStatistics:
    """Without an objective, only the figures that describe any fit, and `reason` for the rest."""
    params, outcomes, best = fitted.params, fitted.data.outcomes, _saturated(fitted)
    deviance = abs(2 * (best - fitted.solution.log_likelihood))
    if params.class_weight is not None or not math.isfinite(deviance):
        return FitStatistics(reason=reason)
    at_null = null_log_likelihood(fitted.problem, fitted.labels, fitted.weights, fitted.offset)
    null = abs(2 * (best - at_null))
    found = FitStatistics(
        deviance=deviance,
        null_deviance=null,
        mcfadden_r2=1 - fitted.solution.log_likelihood / at_null if at_null else None,
        reason=reason,
    )
    if objective is None:
        return found
    if params.weight_kind == "sampling" or fitted.groups is not None:
        found.reason = DEPENDENT
        return found
    statistic: float | None = max(null - deviance, 0.0)
    if params.penalty == "firth":
        found.reason = FIRTH
        statistic = model_deviance(objective, objective.basis.from_user(fitted.solution.theta))
    else:
        estimates = int(objective.free.sum())
        rows = outcomes.rows_of_table(outcomes.used) if outcomes.counts else fitted.observations
        found.aic = 2 * estimates - 2 * log_likelihood(fitted)
        found.bic = found.aic + (math.log(rows) - 2) * estimates
    if statistic is not None and (terms := int(objective.free[:, 1:].sum())):
        found.lr_statistic, found.lr_df = statistic, terms
        found.lr_p_value = float(chdtrc(terms, statistic))
    return found
