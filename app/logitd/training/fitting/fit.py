"""Fit a selection of rows: all of them for the model, and some of them for each validation split.

Whatever is learned from the rows is learned in `fit_rows`, so validation repeats all of it.
"""

import time
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np

from logitd.core.arrays import Floats
from logitd.core.design.blocks import LocalBlocks
from logitd.core.problem import Controls, Solution
from logitd.core.solve import solve
from logitd.schemas.params import TrainParams
from logitd.schemas.params.values import FIRST_ORDER
from logitd.schemas.reports.curves import AlphaPath, LossCurve
from logitd.training.encoding.references import check_reference_levels
from logitd.training.fitting.alpha import choose_alpha
from logitd.training.fitting.design import Design, design_of
from logitd.training.fitting.early_stopping import solve_with_early_stopping
from logitd.training.fitting.starts import Start, given_start, start_for
from logitd.training.inputs.class_weights import base_rate_shift
from logitd.training.inputs.data import TrainingData
from logitd.training.inputs.outcomes import Selection
from logitd.training.monitor import Monitor


@dataclass(frozen=True)
class Fitted(Design):
    """A design with its solution."""

    solution: Solution
    """As the solver returned it: in the matrix's column order, and without the shift."""
    shift: Floats
    """[k]: what puts the scores of a fit with class weights back on the true base rate."""
    start: Start | None
    path: AlphaPath | None
    loss: LossCurve
    seconds: float

    @property
    def theta(self) -> Floats:
        """[k, 1 + p], in the order of the terms, with the shift."""
        coefficients = self.encoder.from_matrix_order(self.solution.coefficients)
        return np.column_stack([self.solution.intercept + self.shift, coefficients])

    @cached_property
    def scores(self) -> Floats:
        """[k, n], without the shift."""
        return self.scores_at(self.solution.theta)

    def without_matrix(self) -> Self:
        """So that the next fit can have the design matrix's memory."""
        return replace(self, problem=replace(self.problem, blocks=LocalBlocks([])))


def fit_rows(
    data: TrainingData, selection: Selection, monitor: Monitor, final: Fitted | None = None
) -> Fitted:
    """For a validation split, `final` is the fit of all rows. It only shortens the search."""
    design = design_of(data, selection)
    if final is None:
        check_reference_levels(design.encoder, data.params)
    start = given_start(design) if final is None else _warm_start(final)
    if design.guess is not None:
        start = Start(design.encoder, design.guess)
    if path := choose_alpha(design, monitor, nested=final is not None):
        design = design.with_alpha(path.alpha)

    monitor.stage("fitting")
    controls, began = _controls(data.params, final), time.perf_counter()
    if data.params.patience is None:
        solution = solve(design.problem, controls, start_for(design, start), monitor.curve)
        loss = monitor.curve.snapshot()
    else:
        solution, loss = solve_with_early_stopping(design, controls, start, monitor.curve)
    seconds = time.perf_counter() - began
    shift = _shift(design, solution)
    own = {field.name: getattr(design, field.name) for field in fields(Design)}
    return Fitted(
        **own, solution=solution, shift=shift, start=start, path=path, loss=loss, seconds=seconds
    )


def _warm_start(final: Fitted) -> Start | None:
    """An optimum does not depend on where the search for it began, so this start leaks nothing."""
    params = final.params
    is_exact = params.solver not in FIRST_ORDER and params.max_iter is params.tol is None
    if is_exact and final.solution.converged and params.penalty != "firth":
        return Start(final.encoder, final.theta)
    return final.start


def _controls(params: TrainParams, final: Fitted | None) -> Controls:
    names = {field.name for field in fields(Controls)} - {"validation", "patience"}
    values = {name: getattr(params, name) for name in names}
    if params.penalty == "firth":
        values["solver"] = "firth"
    if final and final.solution.learning_rate is not None:
        values.update(learning_rate=final.solution.learning_rate, schedule=final.solution.schedule)
    return Controls(**values)


def _shift(design: Design, solution: Solution) -> Floats:
    if design.class_weights is None:
        return np.zeros(len(solution.theta))
    family, scores = design.problem.family, design.scores_at(solution.theta)
    shift = base_rate_shift(family, scores, design.labels, design.weights, design.class_weights)
    if design.has_reference:
        shift -= shift[family.reference_class]
    return shift
