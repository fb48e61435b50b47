"""The kinds of feature through the whole of training."""

import numpy as np
import pandas as pd

from tests.support.training import estimates, fit, positive_probabilities


def test_a_word_pair_is_learned_and_readable():
    rng = np.random.default_rng(0)
    filler = ["the", "film", "was", "really", "we", "saw", "it", "today", "not", "long", "again"]
    y = rng.integers(0, 2, 300)
    verdicts = [["not good", "bad"], ["not bad", "good"]]
    notes = [f"{' '.join(rng.choice(filler, 5))} and {rng.choice(verdicts[label])}" for label in y]
    trained = fit({"note": notes, "y": y}, alpha=1e-4, validation="none")
    terms = estimates(trained)
    assert terms["note:not bad"] > 1 > -1 > terms["note:not good"]
    good, bad = positive_probabilities(trained, {"note": ["And NOT BAD!", "and not good"]})
    assert good > 0.8 > 0.2 > bad


def test_a_weekday_effect_carries_over_to_later_dates():
    rng = np.random.default_rng(0)
    days = pd.Timestamp("2022-01-01") + pd.to_timedelta(rng.integers(0, 730, 800), "D")
    y = rng.random(800) < np.where(days.day_of_week == 6, 0.9, 0.1)
    trained = fit({"day": days, "y": y}, validation="none")
    sunday, monday = positive_probabilities(trained, {"day": ["2024-03-03", "4 March 2024"]})
    assert sunday > 0.6 > 0.3 > monday
