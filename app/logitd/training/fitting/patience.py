"""`patience`: learn when to stop on held-out rows, then fit all rows for that many updates."""

from dataclasses import replace

from logitd.core.curve import Curve
from logitd.core.problem import Controls, Solution
from logitd.core.solve import solve
from logitd.errors import Refusal
from logitd.schemas.curves import LossCurve
from logitd.training.fitting.design import Design, design_of
from logitd.training.fitting.starts import Start, start_for
from logitd.training.inputs.data import Data
from logitd.training.validation.splits import holdout


def rehearse(
    data: Data, design: Design, controls: Controls, start: Start | None, curve: Curve
) -> Solution:
    """A run on most of the design's rows, which stops when the loss on the others stops falling."""
    splits = holdout(data, design.chosen)
    if not splits:
        detail = "`patience` watches held-out rows, and the table has too few. Leave it out."
        raise Refusal("invalid_parameter", detail)
    smaller = design_of(data, splits[0].train).with_alpha(design.problem.alpha)
    watched = data.blocks(smaller.encoder, splits[0].test, smaller.class_weights)
    controls = replace(controls, patience=data.params.patience, validation=watched)
    return solve(smaller.problem, controls, start_for(smaller, start), curve)


def with_validation_loss(final: LossCurve, rehearsal: LossCurve) -> LossCurve:
    """The final fit's curve, with the rehearsal's trials and its held-out loss at each update."""
    losses = {point.iteration: point.validation_loss for point in rehearsal.items}
    items = [
        point.model_copy(update={"validation_loss": losses.get(point.iteration)})
        for point in final.items
    ]
    return LossCurve(items=items, trials=rehearsal.trials)
