"""The variance of words beside curves, chosen on held-out rows.

Most words are rare, and for those the marginal likelihood asks for far too strong a penalty.
"""

from dataclasses import replace

import numpy as np

from logitd.core.families.family import Family
from logitd.core.objective.objective import held_out_loss
from logitd.core.problem import Controls, FitProblem
from logitd.core.smoothing.priors import Prior, Variance, penalty_of
from logitd.core.solve import solve
from logitd.training.fitting.learning import Structure
from logitd.training.fitting.priors import entries_of
from logitd.training.inputs.data import TrainingData
from logitd.training.inputs.outcomes import Selection
from logitd.training.inputs.splits import holdout

VARIANCES = (0.01, 0.2, 1.0, 4.0, 16.0, 64.0, 256.0)
ROUGH = Controls(tol=1e-3)
# The search ends once the held-out loss is this far above its least.
RISE = 1.02


def with_word_variance(
    structure: Structure, data: TrainingData, rows: Selection, family: Family
) -> Structure:
    """Unchanged if there is no text, or too few rows to hold some out."""
    encoder, params = structure.encoder, data.params
    is_text = [term.is_text for term in encoder.terms]
    if not any(is_text) or not (splits := holdout(data.outcomes, rows, params)):
        return structure
    train, test = splits[0].train, splits[0].test
    fitted, held_out = data.blocks(encoder, train), data.blocks(encoder, test)
    weights = train.of(train.weights)
    alpha = 1 / (train.count if weights is None else params.observations(weights))
    theta, least, best = None, np.inf, structure.priors
    for value in VARIANCES:
        words = Prior(Variance.around(value))
        priors = [words if text else p for text, p in zip(is_text, structure.priors, strict=True)]
        penalty = penalty_of(priors, entries_of(encoder), alpha)
        problem = FitProblem(fitted, family, penalty, params.fit_intercept, encoder.standardized)
        theta = solve(problem, ROUGH, theta).theta
        loss, _ = held_out_loss(held_out, family, theta)
        if loss > RISE * least:
            break
        if loss < least:
            least, best = loss, priors
    return replace(structure, priors=best)
