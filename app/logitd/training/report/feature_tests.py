"""A test of each feature or interaction as a whole, as R's `drop1` makes them."""

from itertools import combinations

import numpy as np
from scipy.special import chdtrc

from logitd.core.arrays import Flags, Floats
from logitd.core.inference.nested import NestedModels
from logitd.core.solvers.firth.profiles import held_deviances
from logitd.model.inference import Inference
from logitd.schemas.reports.effects import FeatureTest, FeatureTests
from logitd.training.fitting.fit import Fitted
from logitd.training.report.inference import CHOSEN, COLLINEAR, CONSTANT, SEPARATED, Covariance

# Rows x scores x tests. Past this, refits would take about as long as the rest of the job.
MOST_REFIT_WORK = 250_000

TOO_FEW_GROUPS = "There are too few groups to test so many estimates together."
NO_REFIT = "The fit without it did not converge."


def feature_tests(
    fitted: Fitted, inference: Inference, covariance: Covariance | None
) -> FeatureTests:
    if covariance is None:
        return FeatureTests(reason=inference.reason)
    groups, free = _groups(fitted), covariance.objective.free
    work = covariance.objective.blocks.rows * len(free) * len(groups)
    refits = not covariance.is_robust and work <= MOST_REFIT_WORK
    if fitted.params.penalty == "firth":
        refits = covariance.is_profiled
    # Its coefficients may give another reason, such as separation, which a test would overlook.
    chosen = {frozenset(f.column for f in term.factors) for term in fitted.chosen}
    reasons = [
        CHOSEN if frozenset(columns) in chosen else _why_untested(fitted, covariance, own, refits)
        for columns, own in groups.items()
    ]
    sets = np.array([free & own for own in groups.values()])
    tested = [at for at, reason in enumerate(reasons) if reason is None]
    statistics = np.full(len(groups), np.nan)
    if tested:
        statistics[tested] = _statistics(fitted, covariance, sets[tested], refits)
    degrees = sets.sum(axis=(1, 2))
    figures = zip(groups, degrees, statistics, chdtrc(degrees, statistics), reasons, strict=True)
    failure = TOO_FEW_GROUPS if fitted.groups is not None else NO_REFIT if refits else COLLINEAR
    items = [
        FeatureTest(
            columns=list(columns),
            df=df,
            statistic=statistic if np.isfinite(statistic) else None,
            p_value=p_value if np.isfinite(statistic) else None,
            reason=None if np.isfinite(statistic) else reason or failure,
        )
        for columns, df, statistic, p_value, reason in figures
    ]
    return FeatureTests(items=items, method=_method(fitted, covariance, refits))


def _groups(fitted: Fitted) -> dict[tuple[str, ...], Flags]:
    """The entries in a row of theta of each set of columns that is within no interaction."""
    encoder = fitted.encoder
    numbers: dict[frozenset[str], int] = {}
    names: list[tuple[str, ...]] = []
    owners = []
    for term in encoder.terms:
        columns = tuple({factor.column: None for factor in term.factors})
        owners.append(numbers.setdefault(frozenset(columns), len(numbers)))
        names += [columns] * (len(numbers) - len(names))
    within = {
        frozenset(some)
        for columns in names
        for size in range(1, len(columns))
        for some in combinations(columns, size)
    }
    owner = np.append(-1, encoder.to_matrix_order(encoder.repeat(owners)))
    return {names[at]: owner == at for columns, at in numbers.items() if columns not in within}


def _why_untested(fitted: Fitted, covariance: Covariance, own: Flags, refits: bool) -> str | None:
    solution = fitted.solution
    for group in solution.collinear:
        inside = own[1:][list(group)]
        # Without the feature, a column that was held at zero would take its place.
        spare = np.isin(group, solution.dropped)
        if inside.any() and (spare & ~inside).any():
            return COLLINEAR
    for reason, marked in covariance.reasons.items():
        # A likelihood ratio needs no finite estimate, and a spare term only lowers the df.
        harmless = reason in (CONSTANT, COLLINEAR) or (refits and reason == SEPARATED)
        if marked[:, own].any() and not (harmless and covariance.objective.free[:, own].any()):
            return reason
    return None if covariance.objective.free[:, own].any() else CONSTANT


def _statistics(fitted: Fitted, covariance: Covariance, sets: Flags, refits: bool) -> Floats:
    objective, theta = covariance.objective, covariance.theta
    nested = NestedModels(objective, theta, covariance.root, sets)
    if not refits:
        return nested.wald()
    if fitted.params.penalty == "firth":
        return held_deviances(objective, theta, sets, nested.starts())
    return nested.likelihood_ratios(fitted.solution.log_likelihood)


def _method(fitted: Fitted, covariance: Covariance, refits: bool) -> str:
    if refits:
        name = "Penalized likelihood" if fitted.params.penalty == "firth" else "Likelihood"
        return f"{name} ratio, against the fit without each{covariance.caveat}"
    size = "" if covariance.is_robust else "; the model is too large to refit without each"
    return covariance.method + size + covariance.caveat
