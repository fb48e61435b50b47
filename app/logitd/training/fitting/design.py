"""The problem that a selection of rows poses."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from logitd.core.arrays import Floats, Integers, class_totals
from logitd.core.design.blocks import Block
from logitd.core.families import family_for
from logitd.core.families.family import Family
from logitd.core.penalties import PENALTIES
from logitd.core.penalties.penalty import Penalty
from logitd.core.penalties.signed import Signed
from logitd.core.problem import FitProblem
from logitd.core.smoothing.priors import penalty_of
from logitd.model.encoder import Encoder
from logitd.model.terms.term import Regressor, Term
from logitd.schemas.params import TrainParams
from logitd.training.encoding.terms import chooses_bands
from logitd.training.fitting.centring import centred
from logitd.training.fitting.learning import Learner
from logitd.training.fitting.monotone import in_increments, signs_of, structure_in_increments
from logitd.training.fitting.priors import LEVEL, entries_of
from logitd.training.fitting.words import with_word_variance
from logitd.training.inputs.class_weights import class_weights
from logitd.training.inputs.classes import find_class
from logitd.training.inputs.data import TrainingData
from logitd.training.inputs.outcomes import Selection


@dataclass(frozen=True)
class Design:
    """Each vector has one entry for each selected row, in the order of `problem.blocks`."""

    data: TrainingData
    selection: Selection
    encoder: Encoder
    problem: FitProblem
    class_weights: Floats | None
    chosen: tuple[Term, ...]
    """The bands and plain products that were chosen with the target."""
    guess: Floats | None
    """Where learning the penalty left theta, in the order of the terms."""
    freedom: float | None
    """With curves, the effective number of coefficients."""

    def with_alpha(self, alpha: float) -> Self:
        return replace(self, problem=self.problem.with_alpha(alpha))

    def scores_at(self, theta: Floats) -> Floats:
        """[k, n], offset included. `theta` is in the order of the matrix's columns."""
        spill, blocks = self.data.spill, self.problem.blocks
        scores = spill.empty_scores(len(theta), blocks.rows)
        return spill.fill_scores(scores, theta, partial(blocks.map, Block.scores))

    @property
    def params(self) -> TrainParams:
        return self.data.params

    @property
    def classes(self) -> tuple[str, ...]:
        return self.data.outcomes.classes

    @property
    def has_reference(self) -> bool:
        """Whether the reference class's coefficients are held at zero."""
        return self.problem.family.shift_invariant and not self.params.penalized

    @cached_property
    def labels(self) -> Integers:
        return self.selection.of(self.data.outcomes.labels)

    @cached_property
    def weights(self) -> Floats | None:
        """Without `class_weight`. None of them is zero."""
        return self.selection.of(self.selection.weights)

    @cached_property
    def offset(self) -> Floats | None:
        return self.selection.of(self.data.outcomes.offset)

    @cached_property
    def groups(self) -> Integers | None:
        return self.selection.of(self.data.outcomes.groups)

    @property
    def observations(self) -> float:
        """The rows that count. A frequency weight counts as that many rows."""
        is_counted = self.params.weight_kind == "frequency"
        return self.selection.weight if is_counted else self.selection.count

    @cached_property
    def regressors(self) -> list[Regressor]:
        """The term of each column of the matrix."""
        terms = self.encoder.regressors
        return [terms[index] for index in self.encoder.matrix_order.tolist()]


def design_of(data: TrainingData, rows: Selection) -> Design:
    """With the terms, the penalty and the class weights learned from these rows alone."""
    params, classes, spelling = data.params, data.outcomes.classes, data.roles.target.spelling
    factors = None
    if params.class_weight is not None:
        factors = class_weights(params.class_weight, classes, spelling, _class_totals(data, rows))
    reference = 0
    if params.reference_class is not None:
        reference = find_class(params.reference_class, classes, spelling, "reference_class")
    family = family_for(len(classes), reference, params)
    return (_with_curves if params.smooths else _without_curves)(data, rows, family, factors)


def _with_curves(
    data: TrainingData, rows: Selection, family: Family, factors: Floats | None
) -> Design:
    params = data.params
    structure = Learner(data, rows, centred(data.encoder(rows), params), family).curves()
    freedom = sum(prior.freedom for prior in structure.priors)
    structure = with_word_variance(structure, data, rows, family)
    if params.monotone:
        structure = structure_in_increments(structure, params.directions)
    weights = np.ones(rows.count) if rows.weights is None else rows.weights[rows.rows]
    by_class = 1.0 if factors is None else factors[data.outcomes.labels[rows.rows]]
    encoder, alpha = structure.encoder, 1 / params.observations(weights, by_class)
    penalty = penalty_of(structure.priors, entries_of(encoder), alpha)
    problem = _problem(data, rows, encoder, family, penalty, factors)
    return Design(data, rows, encoder, problem, factors, (), structure.theta, freedom)


def _without_curves(
    data: TrainingData, rows: Selection, family: Family, factors: Floats | None
) -> Design:
    params, encoder = data.params, data.encoder(rows)
    banded = {spec.column for term in data.roles.terms for spec in term if chooses_bands(spec)}
    chosen = [t for t in encoder.terms if any(factor.column in banded for factor in t.factors)]
    if params.interactions == "auto":
        products = Learner(data, rows, encoder, family).products()
        encoder, chosen = Encoder(encoder.features, (*encoder.terms, *products)), chosen + products
    encoder = centred(encoder, params)
    if params.monotone:
        encoder = in_increments(encoder, params.directions)
    total = rows.weight if factors is None else float(_class_totals(data, rows) @ factors)
    # A card has only bands and levels, whose effects are smaller than a standardized number's.
    usual = 1 / LEVEL.value if params.scorecard else 1
    alpha = params.alpha if isinstance(params.alpha, float) else usual / max(total, rows.count)
    penalty = PENALTIES[params.penalty](alpha, params)
    problem = _problem(data, rows, encoder, family, penalty, factors)
    return Design(data, rows, encoder, problem, factors, tuple(chosen), guess=None, freedom=None)


def _problem(
    data: TrainingData,
    rows: Selection,
    encoder: Encoder,
    family: Family,
    penalty: Penalty,
    factors: Floats | None,
) -> FitProblem:
    params, blocks = data.params, data.blocks(encoder, rows, factors)
    if params.monotone:
        penalty = Signed(penalty.alpha, penalty, signs_of(encoder, params.directions))
    standardized = encoder.standardized if params.standardize else False
    return FitProblem(blocks, family, penalty, params.fit_intercept, standardized)


def _class_totals(data: TrainingData, rows: Selection) -> Floats:
    labels, weights = rows.of(data.outcomes.labels), rows.of(rows.weights)
    return class_totals(labels, len(data.outcomes.classes), weights).astype(float)
