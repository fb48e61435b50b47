"""One training job, from a table to a model and its report."""

import math
from dataclasses import dataclass
from pathlib import Path

import msgspec

from logitd.model.describe import feature_infos
from logitd.model.effects.listing import effects_of
from logitd.model.effects.rows import EffectRows
from logitd.model.inference import Inference
from logitd.model.model import Model, Trials
from logitd.schemas.limits import Limits
from logitd.schemas.models import Fit, ModelSummary, Report
from logitd.schemas.params import TrainParams
from logitd.tables.storage.table import Table
from logitd.training.diagnostics import diagnose
from logitd.training.fitting.centring import uncentred
from logitd.training.fitting.fit import Fitted, fit_rows
from logitd.training.fitting.monotone import in_heights
from logitd.training.inputs.data import TrainingData
from logitd.training.inputs.defaults import resolved, with_defaults
from logitd.training.inputs.outcomes import read_outcomes
from logitd.training.inputs.request import check_request
from logitd.training.inputs.shards import LocalShards, Shards
from logitd.training.inputs.spill import Spill
from logitd.training.inputs.trials import RepeatedShards
from logitd.training.monitor import Monitor
from logitd.training.report.baseline import learn_baseline
from logitd.training.report.feature_tests import feature_tests
from logitd.training.report.inference import infer
from logitd.training.report.likelihoods import log_likelihood
from logitd.training.report.margins import margins
from logitd.training.report.notices import fit_notices
from logitd.training.report.rows import AveragedRows
from logitd.training.report.scorecard import make_scorecard
from logitd.training.validation.held_out import validate
from logitd.training.validation.metrics import measure_sets, no_skill
from logitd.training.validation.thresholds import choose_threshold


@dataclass(frozen=True)
class Trained:
    model: Model
    report: Report


def train(
    table: Table,
    params: TrainParams,
    limits: Limits,
    monitor: Monitor,
    scratch: Path,
    start: Model | None = None,
    memory: int | None = None,
    shards: Shards | None = None,
) -> Trained:
    """`start` is the model that `initial_weights` refers to. `shards` are those of a cluster."""
    spill, profile = Spill(scratch, memory or math.inf), table.profile
    shards = shards or LocalShards(table.parts, scratch, spill.memory / (2 if params.trials else 1))
    request = params.model_dump(mode="json", exclude_unset=True)
    roles = check_request(profile, params, limits)
    outcomes = read_outcomes(shards, roles, params, limits)
    if any(each.code == "positive_class_guessed" for each in outcomes.warnings):
        monitor.guessed_class = outcomes.classes[1]
    shards = RepeatedShards(shards) if outcomes.counts else shards
    params = with_defaults(params, roles, outcomes)
    data = TrainingData(shards, spill, profile, roles, outcomes, params, limits, start)
    final = fit_rows(data, outcomes.all_rows, monitor)

    monitor.stage("diagnosing")
    inference, statistics, covariance = infer(final)
    tests, rows = feature_tests(final, inference, covariance), AveragedRows(final)
    average_effects = margins(final, rows, inference, covariance)
    effect_rows = EffectRows(rows.inputs, rows.shares, rows.count)
    root = covariance.user_root if covariance else None
    del covariance, rows  # They hold the design matrix, whose memory validation needs.
    diagnostics, failed_checks = diagnose(final)
    warnings = roles.warnings + outcomes.warnings + fit_notices(final) + failed_checks
    scores, final = final.scores, final.without_matrix()
    if final.class_weights is not None:
        scores += final.shift[:, None]

    held_out, not_validated = validate(final, monitor)
    threshold, unmet = choose_threshold(final, held_out)
    model = _model(final, threshold, inference)
    model = msgspec.structs.replace(model, drift_baseline=learn_baseline(model, data, held_out))
    metrics, curves = measure_sets(model, final, scores, held_out)
    summary = ModelSummary(
        classes=list(model.classes),
        positive_class=model.positive_class,
        threshold=model.shown_threshold,
        features=feature_infos(model.encoder),
        params=resolved(params, model, final.problem.penalty.alpha, final.solution),
        request=request,
        fit=_fit_summary(final),
        metrics=metrics,
        statistics=statistics,
        warnings=warnings + not_validated + no_skill(metrics.validation) + unmet,
    )
    report = Report(
        summary=summary,
        loss=final.loss,
        path=final.path,
        curves=curves,
        diagnostics=diagnostics,
        effects=effects_of(model, effect_rows, root),
        tests=tests,
        margins=average_effects,
    )
    return Trained(model, report)


def _model(final: Fitted, threshold: float | None, inference: Inference) -> Model:
    params, roles, classes = final.params, final.data.roles, final.classes
    family, counts = final.problem.family, final.data.outcomes.counts
    encoding = final.data.profile.source.encoding or "utf-8"
    encoder, theta = uncentred(final.encoder, final.theta)
    coefficients = theta[:, 1:].copy()
    if params.monotone:
        encoder, coefficients = in_heights(encoder, coefficients)
    card = None
    if params.scorecard:
        card = make_scorecard(final.data, encoder, coefficients, theta[0, 0], params.scorecard)
    return Model(
        encoder=encoder,
        family_name=family.name,
        classes=classes,
        positive_class=classes[1] if len(classes) == 2 else None,
        reference_class=classes[family.reference_class] if final.has_reference else None,
        coefficients=coefficients,
        intercept=theta[:, 0].copy(),
        # Putting the base rate back takes an intercept.
        fit_intercept=params.fit_intercept or params.class_weight is not None,
        threshold=threshold,
        target=roles.target,
        weights=roles.weights,
        offset=roles.offset,
        # Labels are those of the fit with class weights.
        decision_shift=None if params.class_weight is None else -final.shift,
        inference=inference,
        trials=Trials(roles.trials, counts.as_shares) if roles.trials and counts else None,
        scorecard=card,
        code_page=None if encoding.startswith("utf") else encoding,
    )


def _fit_summary(final: Fitted) -> Fit:
    solution, outcomes = final.solution, final.data.outcomes
    return Fit(
        solver=solution.solver,
        converged=solution.converged,
        stop_reason=solution.stop_reason,
        iterations=solution.iterations,
        objective=solution.objective,
        gradient_norm=solution.gradient_norm,
        log_likelihood=log_likelihood(final),
        rows=outcomes.rows_of_table(outcomes.used),
        seconds=final.seconds,
        rows_left_out=outcomes.left_out,
    )
