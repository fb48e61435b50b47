"""The fit on all rows, which is the one that becomes the model."""

import time
from dataclasses import dataclass, replace

from logitd.core.curve import Curve
from logitd.core.problem import Solution
from logitd.core.solve import solve
from logitd.schemas.curves import AlphaPath, LossCurve
from logitd.training.fitting.alpha import choose_alpha
from logitd.training.fitting.design import Design, controls_of
from logitd.training.fitting.patience import rehearse, with_validation_loss
from logitd.training.fitting.starts import Start, start_for
from logitd.training.inputs.data import Data
from logitd.training.monitor import Monitor
from logitd.training.validation.splits import kfold


@dataclass(frozen=True)
class FinalFit:
    solution: Solution
    seconds: float
    loss: LossCurve


def alpha_path(data: Data, design: Design, monitor: Monitor) -> AlphaPath | None:
    """None if alpha is not to be chosen, or if there are too few rows to choose it."""
    if data.params.alpha != "cv":
        return None
    splits = kfold(data, design.chosen)
    return choose_alpha(data, design, splits, monitor.stage("choosing_alpha")) if splits else None


def fit_all_rows(data: Data, design: Design, start: Start | None, monitor: Monitor) -> FinalFit:
    monitor.stage("fitting")
    controls, theta = controls_of(data.params), start_for(design, start)
    began = time.perf_counter()
    if data.params.patience is None:
        solution = solve(design.problem, controls, theta, monitor.curve)
        return FinalFit(solution, time.perf_counter() - began, monitor.curve.snapshot())

    rehearsal, curve = rehearse(data, design, controls, start, monitor.curve), Curve()
    controls = replace(
        controls,
        max_iter=max(rehearsal.iterations, 1),
        learning_rate=rehearsal.learning_rate or controls.learning_rate,
        schedule=rehearsal.schedule,
    )
    solution = replace(solve(design.problem, controls, theta, curve), max_iter=rehearsal.max_iter)
    if solution.stop_reason == "max_iter" and rehearsal.stop_reason == "patience":
        solution = replace(solution, stop_reason="patience")
    loss = with_validation_loss(curve.snapshot(), monitor.curve.snapshot())
    return FinalFit(solution, time.perf_counter() - began, loss)
