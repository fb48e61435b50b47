"""One training job, from a table to a model and its report."""

import math
from dataclasses import dataclass
from pathlib import Path

from logitd.core.arrays import Floats, Integers
from logitd.errors import Refusal
from logitd.model.describe import feature_infos
from logitd.model.inference import Inference
from logitd.model.model import Model
from logitd.schemas.base import Notice
from logitd.schemas.curves import AlphaPath
from logitd.schemas.datasets import Profile
from logitd.schemas.limits import Limits
from logitd.schemas.models import Fit, ModelSummary, Report
from logitd.schemas.params import TrainParams
from logitd.schemas.statistics import Diagnostics, FitStatistics
from logitd.tables.storage.table import Table
from logitd.training.diagnostics import diagnose
from logitd.training.encoding import check_reference_levels
from logitd.training.fitting.design import Estimate, design_of, estimate_of
from logitd.training.fitting.final import FinalFit, alpha_path, fit_all_rows
from logitd.training.fitting.starts import Start, given_start
from logitd.training.inputs.data import Data
from logitd.training.inputs.defaults import resolved, with_defaults
from logitd.training.inputs.outcomes import read_outcomes
from logitd.training.inputs.request import check_request
from logitd.training.inputs.shards import LocalShards, Shards
from logitd.training.monitor import Monitor
from logitd.training.report.fitted import Fitted
from logitd.training.report.inference import infer
from logitd.training.report.notices import fit_notices, not_validated
from logitd.training.validation.decisions import Decision, choose_decision, measure_sets
from logitd.training.validation.splits import Split
from logitd.training.validation.validation import HeldOut, fold_numbers, validate, validation_splits


@dataclass(frozen=True)
class Trained:
    model: Model
    report: Report


@dataclass(frozen=True)
class _Findings:
    """All that needs the whole design matrix, so that validation can have its memory."""

    start: Start | None
    path: AlphaPath | None
    alpha: float
    reference_class: int
    fit: FinalFit
    estimate: Estimate
    scores: Floats
    inference: Inference
    statistics: FitStatistics
    diagnostics: Diagnostics
    warnings: list[Notice]


def train(
    table: Table,
    params: TrainParams,
    limits: Limits,
    monitor: Monitor,
    scratch: Path,
    start: Model | None = None,
    memory: int | None = None,
) -> Trained:
    """Train on this machine. `start` is the model that `initial_weights` refers to."""
    shards = LocalShards(table.parts, scratch, memory or math.inf)
    return train_on(shards, table.profile, params, limits, monitor, start)


def train_on(
    shards: Shards,
    profile: Profile,
    params: TrainParams,
    limits: Limits,
    monitor: Monitor,
    start: Model | None,
) -> Trained:
    roles = check_request(profile, params, limits)
    outcomes = read_outcomes(shards, roles, params, limits)
    data = Data(shards, roles, outcomes, with_defaults(params, roles, outcomes), limits)
    splits = validation_splits(data)
    found = _fit_and_examine(data, profile, fold_numbers(splits, outcomes.used), start, monitor)
    held_out, skipped = _validate(data, splits, found, monitor)
    decision = choose_decision(data, found.estimate, held_out)
    metrics, curves = measure_sets(data, decision, found.scores, held_out)
    model = _model(data, found, decision)
    summary = ModelSummary(
        classes=list(model.classes),
        positive_class=model.positive_class,
        threshold=model.shown_threshold,
        features=feature_infos(model.encoder),
        params=resolved(data.params, model, found.alpha, found.fit.solution),
        fit=_fit_summary(data, found.fit),
        metrics=metrics,
        statistics=found.statistics,
        warnings=roles.warnings + outcomes.warnings + found.warnings + skipped + decision.warnings,
    )
    report = Report(
        summary=summary,
        loss=found.fit.loss,
        path=found.path,
        curves=curves,
        diagnostics=found.diagnostics,
    )
    return Trained(model, report)


def _fit_and_examine(
    data: Data, profile: Profile, folds: Integers | None, earlier: Model | None, monitor: Monitor
) -> _Findings:
    outcomes, used = data.outcomes, data.outcomes.used
    design = design_of(data, outcomes.everything)
    check_reference_levels(design.encoder, data.params)
    start = given_start(data, design, earlier)
    if path := alpha_path(data, design, monitor):
        design = design.with_alpha(path.alpha)
    fit = fit_all_rows(data, design, start, monitor)
    estimate = estimate_of(data, design, fit.solution)

    monitor.stage("diagnosing")
    fitted = Fitted(
        params=data.params,
        profile=profile,
        encoder=design.encoder,
        problem=design.problem,
        solution=fit.solution,
        classes=outcomes.classes,
        labels=outcomes.labels[used],
        weights=design.chosen.own_weights,
        offset=None if outcomes.offset is None else outcomes.offset[used],
        scores=design.scores(fit.solution),
        groups=None if outcomes.groups is None else outcomes.groups[used],
        folds=folds,
        read_codes=data.codes,
    )
    inference, statistics = infer(fitted)
    diagnostics, warnings = diagnose(fitted)
    return _Findings(
        start=start,
        path=path,
        alpha=design.problem.alpha,
        reference_class=design.problem.reference_class,
        fit=fit,
        estimate=estimate,
        scores=fitted.scores + estimate.shift[:, None],
        inference=inference,
        statistics=statistics,
        diagnostics=diagnostics,
        warnings=fit_notices(fitted) + warnings,
    )


def _validate(
    data: Data, splits: list[Split], found: _Findings, monitor: Monitor
) -> tuple[HeldOut | None, list[Notice]]:
    if data.params.validation == "none":
        return None, []
    if not splits:
        reason = "too few rows, groups or periods are left to hold some out and fit every class."
        return None, [not_validated(reason)]
    try:
        return validate(data, splits, found.estimate, found.start, monitor.stage("validating")), []
    except Refusal as refusal:
        return None, [not_validated(f"a fit on fewer rows failed. {refusal.detail}")]


def _model(data: Data, found: _Findings, decision: Decision) -> Model:
    params, roles, classes = data.params, data.roles, data.outcomes.classes
    has_reference = len(classes) > 2 and not params.penalized
    theta = found.estimate.theta
    return Model(
        encoder=found.estimate.encoder,
        classes=classes,
        positive_class=classes[1] if len(classes) == 2 else None,
        reference_class=classes[found.reference_class] if has_reference else None,
        coefficients=theta[:, 1:].copy(),
        intercept=theta[:, 0].copy(),
        # Putting the base rate back takes an intercept.
        fit_intercept=params.fit_intercept or params.class_weight is not None,
        threshold=decision.threshold,
        target=roles.target,
        weights=roles.weights,
        offset=roles.offset,
        decision_shift=decision.shift,
        inference=found.inference,
    )


def _fit_summary(data: Data, fit: FinalFit) -> Fit:
    solution = fit.solution
    return Fit(
        solver=solution.solver,
        converged=solution.converged,
        stop_reason=solution.stop_reason,
        iterations=solution.iterations,
        objective=solution.objective,
        gradient_norm=solution.gradient_norm,
        log_likelihood=solution.log_likelihood,
        rows=int(data.outcomes.used.sum()),
        seconds=fit.seconds,
        rows_left_out=data.outcomes.left_out,
    )
