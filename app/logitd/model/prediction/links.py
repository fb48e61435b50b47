"""From scores, [k, n], to labels and probabilities, by the model's family."""

import numpy as np
from scipy.special import cython_special

from logitd.core.arrays import Floats, Integers
from logitd.core.families.family import Family
from logitd.schemas.params.values import DEFAULT_THRESHOLD

# The function behind the ufunc, without its cost for one number.
_expit = cython_special.expit["double"]


def decide(
    family: Family, scores: Floats, threshold: float | None, shift: Floats | None
) -> Integers:
    """Each row's class: the positive one from `threshold` up, or else the likeliest."""
    return family.decide(scores if shift is None else scores + shift[:, None], threshold)


def decide_one(
    family: Family, score: float | Floats, threshold: float | None, shift: Floats | None
) -> tuple[int, list[float]]:
    """One row's class and probabilities. The binary family's are quicker without arrays."""
    if family.name != "binary":
        scores = np.asarray(score).reshape(-1, 1)
        [chosen] = decide(family, scores, threshold, shift)
        return int(chosen), family.probabilities(scores)[:, 0].tolist()
    positive = _expit(score)
    judged = positive if shift is None else _expit(score + shift[0])
    label = judged >= (DEFAULT_THRESHOLD if threshold is None else threshold)
    return int(label), [_expit(-score), positive]
