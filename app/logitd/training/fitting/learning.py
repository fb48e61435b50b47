"""What a model with curves, or with `interactions: auto`, learns before its one final fit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from logitd.core.arrays import Floats
from logitd.core.design.blocks import LocalBlocks
from logitd.core.families.family import Family
from logitd.core.penalties.elastic_net import ElasticNet
from logitd.core.problem import FitProblem
from logitd.core.smoothing.priors import Prior
from logitd.core.smoothing.variances import learn_variances
from logitd.model.encoder import Encoder
from logitd.model.terms.term import Term
from logitd.model.terms.transforms.smooth import Smooth
from logitd.training.encoding.surfaces import surface
from logitd.training.fitting.pairs import Side, best_pairs, sides_of
from logitd.training.fitting.priors import entries_of, prior_of
from logitd.training.fitting.sample import LearningRows
from logitd.training.inputs.data import TrainingData
from logitd.training.inputs.outcomes import Selection

FIRST_UPDATES = 6
LATER_UPDATES = 4
ROUNDS = 2
# A weak surface is shrunk, so many are tried.
SURFACES_PER_ROUND = 20
LEAST_Z = 1.5
LEAST_SIZE = 0.5
# Each surface takes memory for every row. A long table gets fewer, down to `FEWEST_SURFACES`.
SURFACE_ROWS = 8_000_000
FEWEST_SURFACES = 8
# A plain product is not shrunk, so it must be beyond chance among all the pairs.
MOST_PRODUCTS = 10
PRODUCT_LEVEL = 0.05
ROWS_PER_PRODUCT_TERM = 20


@dataclass(frozen=True)
class Structure:
    encoder: Encoder
    priors: list[Prior]
    """One for each term."""
    theta: Floats
    """[k, 1 + p], in the order of the terms: near the optimum under the priors."""
    sizes: Floats
    """Of each term, as `Learned.sizes`."""

    def keeping(self, kept: Sequence[bool]) -> "Structure":
        terms, at = self.encoder.terms, np.flatnonzero(kept)
        theta = self.theta[:, np.append(True, self.encoder.repeat(list(kept)))]
        encoder = Encoder(self.encoder.features, tuple(terms[each] for each in at))
        return Structure(encoder, [self.priors[each] for each in at], theta, self.sizes[at])


class Learner:
    _structure: Structure
    _scores: Floats

    def __init__(
        self, data: TrainingData, selection: Selection, encoder: Encoder, family: Family
    ) -> None:
        self._params, self._family, self._count = data.params, family, selection.count
        self._rows = LearningRows.of(data, selection, encoder, family.ordered)
        priors = [
            prior_of(t, encoder.terms, bool(t.factors[1:]) and Smooth in map(type, t.factors))
            for t in encoder.terms
        ]
        self._fit(encoder, priors, None, FIRST_UPDATES)

    def curves(self) -> Structure:
        """With the surfaces that help, if they are to be chosen."""
        if self._params.interactions == "auto":
            self._add_surfaces()
        theta, rates = self._structure.theta.copy(), self._rows.log_rates
        if self._params.fit_intercept and not self._family.ordered:
            theta[:, 0] -= rates if len(theta) > 1 else np.diff(rates)
        return replace(self._structure, theta=theta)

    def products(self) -> list[Term]:
        """For a model with no curves: the pairs that clearly help, as if they had been named."""
        sides = self._sides(smooth=False)
        least = -ndtri(PRODUCT_LEVEL / max(len(sides) * (len(sides) - 1) / 2, 1))
        terms = (Term((a.factor, b.factor)) for a, b in self._pairs(sides, least))
        widest = self._rows.observations / ROWS_PER_PRODUCT_TERM
        return [term for term in terms if term.width <= widest][:MOST_PRODUCTS]

    def _add_surfaces(self) -> None:
        sides, given = self._sides(smooth=True), len(self._structure.priors)
        most = max(SURFACE_ROWS // self._count, FEWEST_SURFACES)
        for _ in range(ROUNDS):
            if not (pairs := self._pairs(sides, LEAST_Z)[: min(SURFACES_PER_ROUND, most)]):
                break
            old, surfaces = self._structure, [surface([a.curve, b.curve]) for a, b in pairs]
            encoder = Encoder(old.encoder.features, (*old.encoder.terms, *surfaces))
            priors = old.priors + [prior_of(term, encoder.terms, True) for term in surfaces]
            start = np.pad(old.theta, [(0, 0), (0, encoder.width - old.encoder.width)])
            self._fit(encoder, priors, start, LATER_UPDATES)
        sizes = self._structure.sizes[given:]
        kept = (sizes >= LEAST_SIZE) & (np.argsort(np.argsort(-sizes, kind="stable")) < most)
        self._structure = self._structure.keeping([True] * given + kept.tolist())

    def _sides(self, smooth: bool) -> list[Side]:
        found = self._structure
        return sides_of(found.encoder, found.sizes, self._rows, self._params.monotone, smooth)

    def _pairs(self, sides: Sequence[Side], least: float) -> list[tuple[Side, Side]]:
        rows, family, scores = self._rows, self._family, self._scores
        residuals = family.residuals(scores, rows.labels)[: family.coefficient_rows]
        variances = family.variances(scores, rows.labels)[: family.coefficient_rows]
        if (weights := rows.weights) is not None:
            residuals *= weights
            variances *= weights if self._params.weight_kind == "frequency" else np.square(weights)
        return best_pairs(sides, self._structure.encoder.terms, residuals, variances, least)

    def _fit(self, encoder: Encoder, priors: list[Prior], start: Floats | None, steps: int) -> None:
        block = self._rows.block(encoder)
        penalty, has_intercept = ElasticNet(1 / self._rows.observations), self._params.fit_intercept
        problem = FitProblem(
            LocalBlocks([block]), self._family, penalty, has_intercept, encoder.standardized
        )
        order = np.append(0, 1 + encoder.matrix_order)
        start = None if start is None else start[:, order]
        with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
            found = learn_variances(problem, priors, entries_of(encoder), start, steps)
        self._scores = block.scores(found.theta)
        theta = found.theta[:, np.argsort(order)]
        self._structure = Structure(encoder, found.priors, theta, found.sizes)
