"""`interactions: auto`: which pairs to try, and the term for each."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from logitd.core.arrays import Floats
from logitd.core.smoothing.pair_scores import Cells, pair_scores
from logitd.model.encoder import Encoder
from logitd.model.terms.factor import Factor
from logitd.model.terms.operations import BATCH
from logitd.model.terms.plain import Flag, Indicators
from logitd.model.terms.term import Term
from logitd.model.terms.transforms.smooth import MOST_KNOTS, Smooth
from logitd.training.encoding.surfaces import coarse
from logitd.training.fitting.priors import standardized_knots
from logitd.training.fitting.sample import LearningRows

# Pairs are sought among this many of the strongest features.
MOST_SIDES = 50
GRID_KNOTS = 9
GRID_LEVELS = 16
# A pair that chance put first is not shrunk away, since its variance is learned from the same rows.
FALSE_DISCOVERY_RATE = 0.3


class Side(NamedTuple):
    factor: Factor
    """As the feature's own term has it."""
    curve: Factor
    """The same for a category, and a curve for any number."""
    cells: Cells


def sides_of(
    encoder: Encoder, sizes: Floats, rows: LearningRows, barred: Collection[str], smooth: bool
) -> list[Side]:
    """`sizes` says how strong each term is."""
    strongest: dict[tuple[str, int], Factor] = {}
    for at in np.argsort(-sizes, kind="stable"):
        factor, *others = encoder.terms[at].factors
        is_text = encoder.variables[factor.column][0].kind == "word"
        if not (others or is_text or isinstance(factor, Flag) or factor.column in barred):
            strongest.setdefault((factor.column, factor.variable), factor)
    chosen = set(list(strongest.values())[:MOST_SIDES])
    factors = [term.factors[0] for term in encoder.terms if len(term.factors) == 1]
    return [_side(factor, rows, smooth) for factor in factors if factor in chosen and factor.width]


def best_pairs(
    sides: Sequence[Side], known: Sequence[Term], residuals: Floats, variances: Floats, least: float
) -> list[tuple[Side, Side]]:
    """Those that are not known and whose z is above `least` and beyond chance, the best first."""
    if len(sides) < 2:
        return []
    z = pair_scores([side.cells for side in sides], residuals, variances)
    first, second = np.nonzero(np.triu((z > least) & (z >= _least_discovery(z)), 1))
    order = np.argsort(-z[first, second], kind="stable")
    pairs = [(sides[first[at]], sides[second[at]]) for at in order]
    taken = {_variables(term.factors) for term in known}
    return [pair for pair in pairs if _variables([side.factor for side in pair]) not in taken]


def _least_discovery(z: Floats) -> float:
    """The lowest z that Benjamini and Hochberg's rule accepts, of those above the diagonal."""
    falling = -np.sort(-z[np.triu_indices(len(z), 1)])
    levels = FALSE_DISCOVERY_RATE * np.arange(1, len(falling) + 1) / len(falling)
    return float(falling[ndtr(-falling) <= levels].min(initial=np.inf))


def _variables(factors: Sequence[Factor]) -> frozenset[tuple[str, int]]:
    return frozenset((factor.column, factor.variable) for factor in factors)


def _side(factor: Factor, rows: LearningRows, smooth: bool) -> Side:
    if isinstance(factor, Indicators):
        grid = coarse(factor, GRID_KNOTS, GRID_LEVELS)
        [(codes, _)] = grid.entries(rows.inputs, BATCH)
        return Side(factor, factor, Cells(codes, np.eye(grid.positions - 1)))
    curve, values = factor, rows.inputs[factor.column][factor.variable]
    if not isinstance(curve, Smooth):
        weights = np.ones(len(values)) if rows.weights is None else rows.weights
        curve = Smooth.of(factor.column, factor.variable, values, weights, MOST_KNOTS)
    grid = curve.coarse(GRID_KNOTS)
    codes = BATCH.bin(values, grid.knots[1:])
    if smooth:
        return Side(factor, curve, Cells(codes, np.tri(grid.width, grid.width - 1, -1)))
    # A product of lines can follow only the line itself.
    line = np.interp(values, curve.knots, standardized_knots(curve))
    means = np.bincount(codes, line, grid.width) / np.bincount(codes, None, grid.width).clip(min=1)
    return Side(factor, curve, Cells(codes, means[:, None]))
