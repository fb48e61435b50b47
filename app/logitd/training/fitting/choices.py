"""The terms and the penalty for a selection of rows, with all that the target decides of them."""

from dataclasses import dataclass, replace

import numpy as np

from logitd.core.arrays import Floats
from logitd.core.families.family import Family
from logitd.core.penalties import PENALTIES
from logitd.core.penalties.penalty import Penalty
from logitd.core.penalties.signed import Signed
from logitd.core.smoothing.priors import penalty_of
from logitd.model.encoder import Encoder
from logitd.model.terms.term import Term
from logitd.training.encoding.terms import chooses_bands
from logitd.training.fitting.learning import Learner
from logitd.training.fitting.monotone import in_increments, signs_of, structure_in_increments
from logitd.training.fitting.priors import LEVEL, entries_of
from logitd.training.fitting.words import with_word_variance
from logitd.training.inputs.data import TrainingData
from logitd.training.inputs.outcomes import Selection


@dataclass(frozen=True)
class Choices:
    encoder: Encoder
    penalty: Penalty
    chosen: tuple[Term, ...] = ()
    """The bands and plain products that were chosen with the target."""
    guess: Floats | None = None
    """Where learning the penalty left theta, in the order of the terms."""
    freedom: float | None = None
    """With curves, the effective number of coefficients."""


def choose(data: TrainingData, rows: Selection, family: Family, factors: Floats | None) -> Choices:
    """`factors` are the class weights."""
    params = data.params
    choices = (_with_curves if params.smooths else _without_curves)(data, rows, family, factors)
    if not params.monotone:
        return choices
    penalty, signs = choices.penalty, signs_of(choices.encoder, params.directions)
    return replace(choices, penalty=Signed(penalty.alpha, penalty, signs))


def _with_curves(
    data: TrainingData, rows: Selection, family: Family, factors: Floats | None
) -> Choices:
    params = data.params
    structure = Learner(data, rows, data.encoder(rows), family).curves()
    freedom = sum(prior.freedom for prior in structure.priors)
    structure = with_word_variance(structure, data, rows, family)
    if params.monotone:
        structure = structure_in_increments(structure, params.directions)
    weights = np.ones(rows.count) if rows.weights is None else rows.weights[rows.rows]
    by_class = 1.0 if factors is None else factors[data.outcomes.labels[rows.rows]]
    alpha = 1 / params.observations(weights, by_class)
    penalty = penalty_of(structure.priors, entries_of(structure.encoder), alpha)
    return Choices(structure.encoder, penalty, guess=structure.theta, freedom=freedom)


def _without_curves(
    data: TrainingData, rows: Selection, family: Family, factors: Floats | None
) -> Choices:
    params, encoder = data.params, data.encoder(rows)
    banded = {spec.column for term in data.roles.terms for spec in term if chooses_bands(spec)}
    chosen = [t for t in encoder.terms if any(factor.column in banded for factor in t.factors)]
    if params.interactions == "auto":
        products = Learner(data, rows, encoder, family).products()
        encoder, chosen = Encoder(encoder.features, (*encoder.terms, *products)), chosen + products
    if params.monotone:
        encoder = in_increments(encoder, params.directions)
    total = rows.weight
    if factors is not None:
        labels, weights = data.outcomes.labels[rows.rows], rows.of(rows.weights)
        total = float(np.bincount(labels, weights, len(factors)) @ factors)
    # A card has only bands and levels, whose effects are smaller than a standardized number's.
    usual = 1 / LEVEL.value if params.scorecard else 1
    alpha = params.alpha if isinstance(params.alpha, float) else usual / max(total, rows.count)
    return Choices(encoder, PENALTIES[params.penalty](alpha, params), tuple(chosen))
