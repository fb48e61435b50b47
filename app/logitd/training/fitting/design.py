"""The problem that a selection of rows poses."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

from logitd.core.arrays import Floats, Integers, class_totals
from logitd.core.design.blocks import Block
from logitd.core.families import family_for
from logitd.core.problem import FitProblem
from logitd.model.encoder import Encoder
from logitd.model.terms.term import Regressor, Term
from logitd.schemas.params import TrainParams
from logitd.training.fitting.choices import choose
from logitd.training.inputs.class_weights import class_weights
from logitd.training.inputs.classes import find_class
from logitd.training.inputs.data import TrainingData
from logitd.training.inputs.outcomes import Selection


@dataclass(frozen=True, kw_only=True)
class Design:
    """Each vector has one entry for each selected row, in the order of `problem.blocks`."""

    data: TrainingData
    selection: Selection
    encoder: Encoder
    problem: FitProblem
    class_weights: Floats | None
    chosen: tuple[Term, ...]
    guess: Floats | None
    freedom: float | None
    """These three are as in `Choices`."""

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


def design_of(data: TrainingData, selection: Selection) -> Design:
    """With the terms, the penalty and the class weights learned from these rows alone."""
    params, outcomes = data.params, data.outcomes
    classes, spelling = outcomes.classes, data.roles.target.spelling
    factors = None
    if params.class_weight is not None:
        labels, weights = selection.of(outcomes.labels), selection.of(selection.weights)
        totals = class_totals(labels, len(classes), weights).astype(float)
        factors = class_weights(params.class_weight, classes, spelling, totals)
    reference = 0
    if params.reference_class is not None:
        reference = find_class(params.reference_class, classes, spelling, "reference_class")

    family = family_for(len(classes), reference, params)
    choices = choose(data, selection, family, factors)
    encoder = choices.encoder
    problem = FitProblem(
        blocks=data.blocks(encoder, selection, factors),
        family=family,
        penalty=choices.penalty,
        fit_intercept=params.fit_intercept,
        standardized=encoder.standardized if params.standardize else False,
    )
    return Design(
        data=data,
        selection=selection,
        encoder=encoder,
        problem=problem,
        class_weights=factors,
        chosen=choices.chosen,
        guess=choices.guess,
        freedom=choices.freedom,
    )
