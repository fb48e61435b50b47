"""Average marginal effects on the classes' probabilities, as Stata's `margins, dydx(*)`."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from logitd.core.inference.covariance import wald_tests
from logitd.core.threads import map_threads
from logitd.model.inference import Inference
from logitd.schemas.reports.effects import Margins
from logitd.training.fitting.fit import Fitted
from logitd.training.fitting.monotone import in_heights
from logitd.training.report.inference import COLLINEAR, CONSTANT, SOME_CHOSEN, Covariance
from logitd.training.report.margins.averages import Averager, Averages
from logitd.training.report.margins.changes import Change, changes_of
from logitd.training.report.rows import FEWEST_ROWS, AveragedRows

MOST_ITEMS = 10_000
# Work is counted in probabilities and their derivatives. Larger tables are sampled to keep to it.
WORK = 500_000
# Even the fewest rows may take only this much.
MOST_WORK = 50_000_000
MOST_ENTRIES = 2_000_000
THREADED_WORK = 200_000

NO_VARIABLE = "Margins are for numbers, dates and categories that vary, and this model has none."
TOO_LARGE = "The model has too many levels or classes for margins. Use fewer."
NARROW = "Robust errors do not hold for probabilities where a term has no error of its own."
NOT_ESTIMABLE = (
    "The training rows cannot tell this effect from others: terms determine each other, or a "
    "combination of levels has no row."
)
_INFERRED = ("std_error", "z", "p_value", "ci_low", "ci_high")


def margins(
    fitted: Fitted, rows: AveragedRows, inference: Inference, covariance: Covariance | None
) -> Margins:
    """`rows` are used again if they are enough, and not too many."""
    encoder, b = fitted.encoder, fitted.theta[:, 1:]
    if fitted.params.monotone:
        encoder, b = in_heights(encoder, b)
    changes = list(changes_of(encoder, _binary_columns(fitted)))
    classes = [1] if len(fitted.classes) == 2 else list(range(len(fitted.classes)))
    if not changes:
        return Margins(reason=NO_VARIABLE)
    reason = inference.reason
    if covariance and covariance.user_root is None:
        covariance, reason = None, SOME_CHOSEN if fitted.chosen else NARROW
    work = _row_work(fitted, changes, len(classes), covariance is not None)
    listed = sum(len(change.names) for change in changes) * len(classes)
    if listed > MOST_ITEMS or work * min(FEWEST_ROWS, len(fitted.labels)) > MOST_WORK:
        return Margins(reason=TOO_LARGE)

    most = MOST_ENTRIES // len(fitted.encoder.terms) if covariance else len(rows.indices)
    size = min(WORK // work, most)
    if (size := min(max(size, FEWEST_ROWS), len(fitted.labels))) != len(rows.indices):
        rows = AveragedRows(fitted, size)
    averager = Averager(fitted, b, rows, classes, covariance is not None)
    every_row = covariance is not None and len(classes) == 1
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        found = {
            (item["columns"][0], item["term"], item["class"]): item
            for some, averages in _averages(
                averager, changes, every_row, size * work > THREADED_WORK
            )
            for item in _items(some, averages, [fitted.classes[c] for c in classes], covariance)
        }
    keys = (
        (change.column, name, fitted.classes[label])
        for label in classes
        for change in changes
        for name in change.names
    )
    count = rows.count
    if every_row and all(change.is_line for change in changes):
        count = fitted.data.outcomes.rows_of_table(fitted.selection.rows)
    method = f"Delta method; {covariance.method}{covariance.caveat}" if covariance else None
    items: Any = [
        found[key] | ({"reason": reason} if reason else {}) for key in keys if key in found
    ]
    return Margins(items=items, rows=count, method=method, reason=reason)


def _binary_columns(fitted: Fitted) -> set[str]:
    profiles = fitted.data.profile.columns
    return {each.name for each in profiles if (each.distinct, each.min, each.max) == (2, 0, 1)}


def _row_work(fitted: Fitted, changes: Sequence[Change], classes: int, with_errors: bool) -> int:
    k = fitted.problem.family.score_count
    passes = sum(
        (len(change.names) + 1) * len(change.terms) for change in changes if not change.is_line
    )
    return (passes + k) * classes * k if with_errors else (passes + classes) * k


def _averages(
    averager: Averager, changes: Sequence[Change], every_row: bool, threaded: bool
) -> Iterator[tuple[Sequence[Change], Averages]]:
    if lines := [change for change in changes if change.is_line]:
        yield lines, averager.of_lines(lines, every_row)

    def average(change: Change) -> tuple[Sequence[Change], Averages]:
        if change.settings:
            return [change], averager.of_settings(change, change.settings)
        return [change], averager.of_derivative(change)

    others = [change for change in changes if not change.is_line]
    yield from map(average, others[:1])  # It fetches the rows, which threads may not do at once.
    yield from (map_threads if threaded else map)(average, others[1:])


def _items(
    changes: Sequence[Change], averages: Averages, labels: list[str], covariance: Covariance | None
) -> Iterator[dict[str, Any]]:
    estimates, gradients, moved, sampling_variances = averages
    figures: Any = np.full((*estimates.shape, len(_INFERRED)), None)
    reasons: Any = np.full(len(estimates), None)
    if covariance and covariance.user_root is not None and gradients is not None:
        spreads = np.tensordot(gradients, covariance.user_root)
        errors = np.hypot(np.linalg.norm(spreads, axis=2), np.sqrt(sampling_variances))
        known = covariance.reasons
        aliased = known[CONSTANT] | known[COLLINEAR]
        for reason, marked in (known | {NOT_ESTIMABLE: aliased}).items():
            reasons[np.asarray(moved) @ marked[:, covariance.order].any(axis=0)] = reason
        tests = wald_tests(estimates, errors)
        every = np.stack(
            [errors, estimates / errors, tests.p_value, tests.ci_low, tests.ci_high], 2
        )
        valid = np.isfinite(every).all(axis=2) & ~reasons.astype(bool)[:, None]
        figures[valid] = every[valid]
    names = [(change.column, name) for change in changes for name in change.names]
    rows = zip(names, estimates.tolist(), figures.tolist(), reasons, strict=True)
    for (column, name), own, tested, reason in rows:
        for label, estimate, inferred in zip(labels, own, tested, strict=True):
            if math.isfinite(estimate):
                shown = None if reason == NOT_ESTIMABLE else estimate
                item = {"class": label, "term": name, "columns": [column], "estimate": shown}
                item.update(zip(_INFERRED, inferred, strict=True), reason=reason)
                yield item
