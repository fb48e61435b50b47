import random

import pytest

from logitd.model.columns.bands import in_order
from tests.support.training import estimates, fit


@pytest.mark.parametrize(
    "levels",
    [
        "<=6|7-12|13-24|>24",
        "≤ 6|7 – 12|13 – 24|≥ 25|unknown",
        "Under 18|18 to 24|25 to 64|65 or older",
        "Age <18|Age 18-64|Age 65+",
        "<5|5|>5",
        "0|1-5|6-10|more than 10",
        "Less than $9,999|$10,000 - $99,999|$100,000 - $1,000,000|Over $1,000,000",
        "bis 999 €|1.000-1.999 €|2.000-10.000 €",
        "<500|500-1k|1-10k|10K-1M|1M+",
        "< 6 months|6 months - 1 year|2 years|3-5 years|10+ years",
        "(-inf, -10.0]|(-10.0, -2.5]|(-2.5, 17.999]|(17.999, 100.0]|(100.0, inf]",
        "[0,100)|[100,200)|[200,1e+03)",
        "below -10|-10 to -5|-5 to 0|0 to 5",
        "< 0 DM|0 <= ... < 200 DM|>= 200 DM|no account",
        "<0,5|0,5-1,25|1,25-2|>2",
        "0.25 mg|0.5 mg|10 mg",
        # These are no bands.
        "2023-11|2023-12|2024-01",
        "H1N2|H3N1|H5N1",
        "0.1.9|0.1.10|0.2.3",
        "Hall 7|Room 5|Room 12",
    ],
)
def test_levels_come_in_their_order(levels):
    ordered = levels.split("|")
    for shuffled in (ordered[::-1], random.Random(0).sample(ordered, len(ordered))):
        assert in_order(shuffled) == ordered


def test_the_lowest_band_is_the_reference():
    table = {"months": [">24", "13-24", "<=6", "7-12"] * 15, "y": [0, 1, 1] * 20}
    terms = list(estimates(fit(table, penalty="none")))
    assert terms[1:] == ["months=7-12", "months=13-24", "months=>24"]
