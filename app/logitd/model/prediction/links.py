"""From scores, [k, n], to probabilities and labels. No row's bits depend on another row."""

import numpy as np
from scipy.special import expit

from logitd.core.arrays import Floats, Integers
from logitd.schemas.params import DEFAULT_THRESHOLD


def probabilities(scores: Floats) -> Floats:
    """[classes, n]."""
    if len(scores) == 1:
        both: Floats = expit(np.concatenate([-scores, scores]))
        return both
    odds: Floats = np.exp(scores - scores.max(axis=0))
    # `sum` would add one row's classes in another order than many rows'.
    odds /= odds.cumsum(axis=0)[-1]
    return odds


def decide(scores: Floats, threshold: float | None, shift: Floats | None = None) -> Integers:
    """Each row's class: the positive one from `threshold` up, or else the likeliest."""
    if shift is not None:
        scores = scores + shift[:, None]
    if len(scores) > 1:
        likeliest: Integers = scores.argmax(axis=0)
        return likeliest
    positive = expit(scores[0]) >= (DEFAULT_THRESHOLD if threshold is None else threshold)
    return np.asarray(positive, np.intp)


def decide_one(
    score: float | Floats, threshold: float | None, shift: Floats | None
) -> tuple[int, list[float]]:
    """One row's class and probabilities, as `decide` and `probabilities` would give them."""
    if not isinstance(score, float):
        scores = score[:, None]
        return int(decide(scores, None, shift)[0]), probabilities(scores)[:, 0].tolist()
    positive = float(expit(score))
    judged = positive if shift is None else float(expit(score + shift[0]))
    label = judged >= (DEFAULT_THRESHOLD if threshold is None else threshold)
    return int(label), [float(expit(-score)), positive]
