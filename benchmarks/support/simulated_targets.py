"""Ordered classes and trials, drawn from the model of `simulated.py`."""

import numpy as np
from scipy.special import expit

from benchmarks.support.simulated import TRUTH, Columns, clean_table

CUTS = {"0|1": 1.0, "1|2": 2.0, "2|3": 3.5}


def _features_and_scores(random: np.random.Generator, rows: int) -> tuple[Columns, np.ndarray]:
    """The scores have no intercept."""
    table = clean_table(random, rows)
    terms = table | {f"region={name}": table["region"] == name for name in ("north", "south")}
    return table, sum(TRUTH[name] * values for name, values in terms.items() if name in TRUTH)


def ordinal_table(random: np.random.Generator, rows: int, fault: float = 0.0) -> Columns:
    """With a fault, the effect of `flag` grows from one cut point to the next."""
    table, scores = _features_and_scores(random, rows)
    latent = scores + random.logistic(size=rows)
    cuts = [cut - fault * at * table["flag"] for at, cut in enumerate(CUTS.values())]
    return table | {"y": sum(latent > cut for cut in cuts)}


def trials_table(random: np.random.Generator, rows: int, fault: float = 0.0) -> Columns:
    """With a fault, each row has an effect of its own."""
    table, scores = _features_and_scores(random, rows)
    scores += TRUTH["(Intercept)"] + fault * random.normal(size=rows)
    trials = random.integers(1, 20, rows)
    return table | {"n": trials, "y": random.binomial(trials, expit(scores))}


# For each kind of target: its tables, its training fields and its own warning.
TARGETS = {
    "ordinal": (ordinal_table, {"ordinal": True}, "unequal_odds"),
    "trials": (trials_table, {"trials": "n"}, "overdispersed"),
}
