"""The problem that a selection of rows poses, and the estimate that its solution gives."""

from dataclasses import dataclass, fields, replace

import numpy as np

from logitd.core.arrays import Floats
from logitd.core.design.blocks import Block
from logitd.core.problem import Controls, Problem, Solution
from logitd.model.encoder import Encoder
from logitd.schemas.params import TrainParams
from logitd.training.inputs.class_weights import base_rate_shift, class_weights
from logitd.training.inputs.classes import find_class
from logitd.training.inputs.data import Data
from logitd.training.inputs.outcomes import Selection


@dataclass(frozen=True)
class Design:
    chosen: Selection
    encoder: Encoder
    problem: Problem
    class_weights: Floats | None

    def with_alpha(self, alpha: float) -> "Design":
        return replace(self, problem=replace(self.problem, alpha=alpha))

    def scores(self, solution: Solution) -> Floats:
        return np.concatenate(self.problem.blocks.map(Block.scores, solution.theta), axis=1)


@dataclass(frozen=True)
class Estimate:
    encoder: Encoder
    solution: Solution
    shift: Floats
    """[k]: what puts the scores of a fit with class weights back on the true base rate."""

    @property
    def theta(self) -> Floats:
        """[k, 1 + p], in the order of the terms, with the shift."""
        coefficients = self.encoder.to_terms(self.solution.coefficients)
        return np.column_stack([self.solution.intercept + self.shift, coefficients])


def design_of(data: Data, chosen: Selection) -> Design:
    """With the encoder and the class weights learned from these rows alone."""
    params, outcomes = data.params, data.outcomes
    classes, spelling = outcomes.classes, data.roles.target.spelling
    totals = np.bincount(outcomes.labels[chosen.rows], chosen.own_weights, len(classes))
    factors = class_weights(params, classes, spelling, totals.astype(float))
    total = float(totals.sum() if factors is None else totals @ factors)
    reference = 0
    if params.reference_class is not None:
        reference = find_class(params.reference_class, classes, spelling, "reference_class")

    encoder = data.encoder(chosen)
    alpha = params.alpha if isinstance(params.alpha, float) else 1 / max(total, chosen.count)
    problem = Problem(
        blocks=data.blocks(encoder, chosen, factors),
        classes=len(classes),
        alpha=alpha if params.penalized else 0.0,
        l1_ratio={"l1": 1.0, "elasticnet": params.l1_ratio}.get(params.penalty, 0.0),
        fit_intercept=params.fit_intercept,
        standardized=encoder.standardized if params.standardize else None,
        reference_class=reference,
    )
    return Design(chosen, encoder, problem, factors)


def controls_of(params: TrainParams) -> Controls:
    names = {field.name for field in fields(Controls)} - {"validation", "patience"}
    controls = Controls(**{name: getattr(params, name) for name in names})
    return replace(controls, solver="firth") if params.penalty == "firth" else controls


def estimate_of(data: Data, design: Design, solution: Solution) -> Estimate:
    shift = np.zeros(len(solution.theta))
    if design.class_weights is not None:
        labels, weights = data.outcomes.labels[design.chosen.rows], design.chosen.own_weights
        shift = base_rate_shift(design.scores(solution), labels, weights, design.class_weights)
        if len(shift) > 1 and not data.params.penalized:
            shift -= shift[design.problem.reference_class]
    return Estimate(design.encoder, solution, shift)
