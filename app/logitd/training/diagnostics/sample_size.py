"""Has the rarest class enough rows for the number of terms?"""

from collections import Counter

import numpy as np

from logitd.core.arrays import Floats, class_totals
from logitd.tables.cells.cells import quoted
from logitd.training.diagnostics.finding import Finding, failed, passed
from logitd.training.diagnostics.sample import Sample
from logitd.training.fitting.fit import Fitted

EVENTS_PER_TERM = 10
PENALIZED_EVENTS_PER_TERM = 5
FEWEST_EVENTS = 10


def sample_size(fitted: Fitted, sample: Sample) -> Finding:
    params, counts = fitted.params, _class_counts(fitted)
    events, rarest = float(counts.min()), fitted.classes[counts.argmin()]
    counted = f"The rarest class, {quoted(rarest)}, has"
    if fitted.problem.family.ordered:  # All classes inform the same coefficients.
        events, counted = float(counts.sum() - counts.max()), "The classes but the commonest have"
    sizes = _terms_by_column(fitted, sample)
    terms = sizes.total()
    ratio = events / max(terms, 1)
    found = f"{counted} {events:,.0f} rows for {terms:,} terms"
    figures = {"events": events, "terms": terms, "events_per_term": ratio}
    needed = PENALIZED_EVENTS_PER_TERM if params.penalized else EVENTS_PER_TERM
    has_l1 = params.penalty != "l2" and not fitted.problem.penalty.is_smooth
    tuned = params.penalized and (params.alpha == "cv" or has_l1 or params.smooths)
    if events >= FEWEST_EVENTS and ratio >= needed:
        return passed(f"{found}.", **figures)
    if events >= FEWEST_EVENTS and tuned:
        return passed(f"{found}, which an L1 or a learned penalty allows for.", **figures)

    remedies = ["Add rows"]
    if len(counts) > 2 and not params.ordinal:
        remedies.append("merge rare classes")
    if terms > 1:
        widest, most = sizes.most_common(1)[0]
        hint = f" ({quoted(widest)} alone has {most:,} terms)" if most > max(terms / 4, 2) else ""
        remedies.append(f"use fewer features{hint}")
    if params.penalty == "none" and len(counts) == 2:
        remedies.append("use `penalty: firth`")
    elif params.penalized and events >= FEWEST_EVENTS:
        remedies.append("let `alpha: cv` choose the penalty")
    return failed(
        f"{found}. With fewer than {needed} a term, or {FEWEST_EVENTS} in all, the estimates "
        f"follow noise. {', or '.join(remedies)}.",
        filter(None, [params.target]),
        **figures,
    )


def _class_counts(fitted: Fitted) -> Floats:
    classes, kind = len(fitted.classes), fitted.params.weight_kind
    rows = class_totals(fitted.labels, classes)
    if fitted.weights is None:
        return rows.astype(float)
    totals = np.bincount(fitted.labels, fitted.weights, classes)
    # Weights of no stated kind may be counts, and get the benefit of the doubt.
    counts = {"sampling": rows, "frequency": totals, None: np.maximum(rows, totals)}[kind]
    return np.asarray(counts, float)


def _terms_by_column(fitted: Fitted, sample: Sample) -> Counter[str]:
    """The terms that the data must determine."""
    if not fitted.params.penalized:
        dropped = set(fitted.solution.dropped)
        terms = (term for column, term in enumerate(fitted.regressors) if column not in dropped)
        return Counter(term.columns[0] for term in terms)
    # A penalty holds the terms of few rows near zero, and one level of each feature is spare.
    dense = fitted.regressors[: len(sample.numbers)]
    sizes = Counter(term.columns[0] for term in dense if term.kind != "missing")
    sizes.update(term.columns[0] for term in fitted.regressors if term.kind == "word")
    sizes.update({term.columns[0] for term in fitted.regressors if term.kind == "smooth"})
    for codes, span in sample.coded():
        common = np.count_nonzero(np.bincount(codes + 1) >= FEWEST_EVENTS)
        sizes[fitted.regressors[span.start].columns[0]] += max(int(common) - 1, 1)
    return sizes
