"""Which of a fit's errors, tests and intervals are valid, and the reason for each that is not."""

from dataclasses import dataclass

import numpy as np

from logitd.core.arrays import Flags, Floats, Integers
from logitd.core.inference.covariance import (
    covariance_root,
    group_spread,
    root_in_user_units,
    row_spread,
    sandwich,
    standard_errors,
    wald_tests,
)
from logitd.core.objective.hessian import LARGEST_HESSIAN
from logitd.core.objective.objective import Objective
from logitd.core.solvers.firth.profiles import profile_tests
from logitd.model.inference import Inference
from logitd.schemas.params.values import FIRST_ORDER
from logitd.schemas.reports.statistics import FitStatistics
from logitd.training.fitting.fit import Fitted
from logitd.training.inputs.missing import find_missing
from logitd.training.report.likelihoods import fit_statistics

# The model stores the covariance, for intervals of predictions, up to this many terms.
MOST_STORED_TERMS = 1_000
FEWEST_GROUPS = 10
# (Rows + 10 x terms) x terms^3. A term's profile takes several fits, and more where rows are few.
MOST_PROFILE_WORK = 1e11

SEPARATED = "This term separates the classes, so it has no finite estimate. See the warning."
ALL_SEPARATED = "The classes are separated, so no estimate is finite. See the warning."
COLLINEAR = "Other terms determine this one, so its own effect is unknown. Leave one of them out."
CONSTANT = "This term is the same in every row."
ONE_GROUP = "This term rests on a single group, so it has no clustered error."
CHOSEN = "This term was chosen with the target, so the usual errors and tests do not hold."
SOME_CHOSEN = "Some terms were chosen with the target, so the usual tests do not hold."
NO_PROFILE = "Its profile leads to probabilities too near 0 or 1 to be computed."
SINGULAR = "Some terms are too nearly collinear for their errors to be computed. Leave one out."


@dataclass(frozen=True, kw_only=True)
class Covariance:
    """What tests and intervals of more than one estimate need."""

    objective: Objective
    theta: Floats
    root: Floats
    """Both as `core.inference.covariance` has them."""
    user_root: Floats | None
    """[k, 1 + p, r], in the order of the terms. None if functions of theta have no intervals."""
    order: Integers
    """From a row of theta to the order of the terms."""
    reasons: dict[str, Flags]
    """The entries of theta that have no inference."""
    method: str
    caveat: str
    is_robust: bool
    is_profiled: bool


def infer(fitted: Fitted) -> tuple[Inference, FitStatistics, Covariance | None]:
    if reason := _why_invalid(fitted):
        return Inference(reason=reason), fit_statistics(fitted, None, reason), None
    solution = fitted.solution
    objective = Objective.of(fitted.problem).without(np.array(solution.dropped, np.intp))
    inference, covariance = _inference(fitted, objective)
    if fitted.chosen:
        return inference, fit_statistics(fitted, None, SOME_CHOSEN), covariance
    return inference, fit_statistics(fitted, objective, None), covariance


def _why_invalid(fitted: Fitted) -> str | None:
    params, solution = fitted.params, fitted.solution
    if params.smooths:
        return (
            "With `smooth`, each term's penalty is learned from the target, so the usual errors "
            "and tests do not hold. For a curve that has them, use a spline and `penalty: none`."
        )
    if params.monotone:
        return "`monotone` bounds the estimates, so the usual errors and tests do not hold."
    if params.penalized:
        firth = ", or `penalty: firth`," if len(fitted.classes) == 2 else ""
        return (
            f"Penalty '{params.penalty}' shrinks the estimates, so the usual errors and tests do "
            f"not hold. Train with `penalty: none`{firth} to get them."
        )
    if params.class_weight is not None:
        return "`class_weight` distorts the likelihood. Leave it out to get errors and tests."
    if params.weights is not None and params.weight_kind is None:
        return "Errors depend on what the weights mean. Set `weight_kind`: frequency or sampling."
    if params.solver in FIRST_ORDER:
        return f"Solver '{params.solver}' stops short of the exact optimum. Use `solver: auto`."
    if not solution.converged and solution.stop_reason != "separation":
        return "The fit did not converge. Raise `max_iter`, or leave it and `tol` out."
    if params.penalty == "firth" and (params.weight_kind == "sampling" or params.group_by):
        return (
            "Firth's intervals assume independent rows of equal standing. Use `penalty: none` "
            "for errors that allow for sampling weights and `group_by`."
        )
    if (count := solution.theta.size) > LARGEST_HESSIAN:
        return (
            f"The model has {count:,} estimates, and errors are computed for at most "
            f"{LARGEST_HESSIAN:,}. Use fewer features or levels."
        )
    return None


def _inference(fitted: Fitted, objective: Objective) -> tuple[Inference, Covariance | None]:
    estimates, separation = fitted.solution.theta, fitted.solution.separation
    if not objective.free.any():
        return Inference(reason=CONSTANT), None
    if separation and separation.unbounded[objective.free].all():
        return Inference(reason=ALL_SEPARATED), None
    if fitted.groups is not None and (groups := _group_count(fitted)) < FEWEST_GROUPS:
        reason = (
            f"Clustered errors need at least {FEWEST_GROUPS} groups, and there are {groups}. Use "
            "the column as a feature, and leave out `group_by`."
        )
        return Inference(reason=reason), None
    theta = objective.basis.from_user(estimates)
    if (plain := covariance_root(objective, theta, separation is not None)) is None:
        return Inference(reason=SINGULAR), None
    wald, root = _allow_for_design(fitted, objective, theta, plain)

    errors = standard_errors(objective, root)
    reasons = _term_reasons(fitted, objective)
    for marked in reasons.values():
        errors[marked] = np.nan
    tests = wald_tests(objective.family.reported(estimates), errors)
    method, is_profiled = wald, False
    if fitted.params.penalty == "firth":
        work = (objective.blocks.rows + 10 * len(root)) * len(root) ** 3
        if is_profiled := work <= MOST_PROFILE_WORK:
            method = "Profile of the penalized likelihood; errors from the inverse information"
            tests = profile_tests(objective, theta, root)
            lost = np.isnan(tests.p_value + tests.ci_low + tests.ci_high)
            reasons[NO_PROFILE] = lost & ~np.isnan(errors)
        else:
            method += "; the model is too large for profile intervals"
    caveat = _imputation_caveat(fitted)

    order = np.argsort(np.append(-1, fitted.encoder.matrix_order))
    errors, p_values, low, high = (
        np.where(np.isnan(errors), np.nan, values)[:, order]
        for values in (errors, tests.p_value, tests.ci_low, tests.ci_high)
    )
    # A sandwich is falsely narrow where residuals cancel: on separated rows, or a group's own.
    is_narrow = root is not plain and (separation or reasons[ONE_GROUP].any())
    user_root = (
        None if is_narrow or fitted.chosen else root_in_user_units(objective, root)[:, order]
    )
    is_stored = len(theta) == 1 and len(order) <= MOST_STORED_TERMS + 1
    inference = Inference(
        method=method + caveat,
        std_errors=errors,
        p_values=p_values,
        ci_low=low,
        ci_high=high,
        term_reasons={
            reason: tuple(np.flatnonzero(marked[:, order]).tolist())
            for reason, marked in reasons.items()
            if marked.any()
        },
        factor=user_root[0] if user_root is not None and is_stored else None,
    )
    return inference, Covariance(
        objective=objective,
        theta=theta,
        root=root,
        user_root=user_root,
        order=order,
        reasons=reasons,
        method=wald,
        caveat=caveat,
        is_robust=root is not plain,
        is_profiled=is_profiled,
    )


def _allow_for_design(
    fitted: Fitted, objective: Objective, theta: Floats, root: Floats
) -> tuple[str, Floats]:
    """The method's name, and the covariance that suits how the rows were drawn."""
    if fitted.groups is not None:
        groups, rows = _group_count(fitted), fitted.observations
        # The small-sample correction that statsmodels applies.
        correction = groups / (groups - 1) * (rows - 1) / max(rows - len(root), 1)
        spread = correction * group_spread(objective, theta, fitted.groups)
        return f"Wald, with errors clustered in {groups:,} groups", sandwich(root, spread)
    if fitted.params.weight_kind == "sampling":
        return "Wald, with robust (HC0) errors", sandwich(root, row_spread(objective, theta))
    return "Wald, from the inverse information", root


def _imputation_caveat(fitted: Fitted) -> str:
    if fitted.params.missing != "impute":
        return ""
    data = fitted.data
    incomplete, _ = find_missing(data.shards, data.roles.features, fitted.selection.rows)
    if not incomplete.any():
        return ""
    rows = data.outcomes.rows_of_table(incomplete)
    return (
        f". Missing values were imputed in {rows:,} rows, which can bias "
        "every estimate and make a term with no effect look significant. Compare `missing: drop`"
    )


def _group_count(fitted: Fitted) -> int:
    assert fitted.groups is not None
    return int(np.count_nonzero(np.bincount(fitted.groups, fitted.weights)))


def _term_reasons(fitted: Fitted, objective: Objective) -> dict[str, Flags]:
    """The entries of theta that have no inference, each under one reason."""
    solution = fitted.solution
    constant, collinear, separated, own = np.zeros((4, *solution.theta.shape), bool)
    constant[:, 1:] = (objective.stats.variance == 0) & ~objective.free[:, 1:].any(axis=0)
    collinear[:, [1 + column for group in solution.collinear for column in group]] = True
    if solution.separation:
        separated[:] = solution.separation.unbounded
        parts = objective.family.reported_intercepts(np.eye(len(separated))) != 0
        separated[:, 0] = parts @ separated[:, 0]
    if group := fitted.params.group_by:
        own[:, 1:] = [term.kind == "level" and group in term.columns for term in fitted.regressors]
        own[:, 0] = own.any()  # The intercept is then the reference group's.
    chosen, encoder = np.zeros_like(own), fitted.encoder
    chosen[:, 1:] = encoder.to_matrix_order(
        encoder.repeat([t in fitted.chosen for t in encoder.terms])
    )
    return {
        CHOSEN: chosen & ~own & ~constant & ~collinear & ~separated,
        ONE_GROUP: own & ~constant & ~collinear & ~separated,
        CONSTANT: constant,
        COLLINEAR: collinear & ~constant,
        SEPARATED: separated & ~collinear & ~constant,
    }
