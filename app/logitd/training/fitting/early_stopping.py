"""`patience`: learn when to stop on held-out rows, then fit all rows for that many updates."""

from dataclasses import replace

from logitd.core.curve import Curve
from logitd.core.problem import Controls, Solution
from logitd.core.solve import solve
from logitd.errors import Refusal
from logitd.schemas.reports.curves import LossCurve
from logitd.training.fitting.design import Design, design_of
from logitd.training.fitting.starts import Start, start_for
from logitd.training.inputs.splits import holdout


def solve_with_early_stopping(
    design: Design, controls: Controls, start: Start | None, live_curve: Curve
) -> tuple[Solution, LossCurve]:
    """The curve is the refit's, with the first run's trials and its held-out loss."""
    stopped = _run_until_no_gain(design, controls, start, live_curve)
    controls = replace(
        controls,
        max_iter=max(stopped.iterations, 1),
        learning_rate=stopped.learning_rate or controls.learning_rate,
        schedule=stopped.schedule,
    )
    refit = solve(design.problem, controls, start_for(design, start), curve := Curve())
    if refit.stop_reason == "max_iter" and stopped.stop_reason == "patience":
        refit = replace(refit, stop_reason="patience")

    watched = live_curve.snapshot()
    losses = {point.iteration: point.validation_loss for point in watched.items}
    items = [
        point.model_copy(update={"validation_loss": losses.get(point.iteration)})
        for point in curve.snapshot().items
    ]
    return replace(refit, max_iter=stopped.max_iter), LossCurve(items=items, trials=watched.trials)


def _run_until_no_gain(
    design: Design, controls: Controls, start: Start | None, curve: Curve
) -> Solution:
    """A run on most of the design's rows, which stops when the loss on the others stops falling."""
    data = design.data
    splits = holdout(data.outcomes, design.selection, data.params)
    if not splits:
        detail = "`patience` watches held-out rows, and the table has too few. Leave it out."
        raise Refusal("invalid_parameter", detail)
    smaller = design_of(data, splits[0].train).with_alpha(design.problem.penalty.alpha)
    watched = data.blocks(smaller.encoder, splits[0].test, smaller.class_weights)
    controls = replace(controls, patience=data.params.patience, validation=watched)
    return solve(smaller.problem, controls, start_for(smaller, start), curve)
