"""Do some terms tell the classes apart without error, so that no best estimate exists?"""

from logitd.schemas.params.values import FIRST_ORDER
from logitd.tables.cells.cells import listed
from logitd.training.diagnostics.finding import Finding, columns_of, failed, passed, skipped
from logitd.training.diagnostics.sample import Sample
from logitd.training.fitting.fit import Fitted


def separation(fitted: Fitted, sample: Sample) -> Finding:
    params, solution = fitted.params, fitted.solution
    if params.penalized or params.penalty == "firth":
        return skipped(f"Penalty '{params.penalty}' keeps every estimate finite in any case.")
    if solution.separation is None:
        if params.solver in FIRST_ORDER or not solution.converged:
            return skipped("Only an exact solver that runs to its end can rule out separation.")
        return passed("The classes overlap, so every estimate is finite.")

    terms = [fitted.regressors[column] for column in solution.separation.columns]
    names = [term.name for term in terms]
    # One misplaced row would cost at least this much.
    lightest = 1.0 if fitted.weights is None else fitted.weights.min()
    complete = -solution.log_likelihood < 0.5 * lightest
    remedies = ["`penalty: firth`"] if len(fitted.classes) == 2 else []
    remedies.append("`penalty: l2`")
    if any(name.endswith("(missing)") for name in names):
        remedies.append("`missing: drop`")
    return failed(
        f"The class of {'every row' if complete else 'some rows'} follows without error from "
        f"{listed(names) if names else 'the intercept'}, so the estimates involved grow without "
        f"bound and have no standard errors. Train with {' or '.join(remedies)}; or leave out the "
        "columns, or merge their rare levels.",
        columns_of(terms),
        kind="complete" if complete else "quasi-complete",
        terms=names,
    )
