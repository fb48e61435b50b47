import math
from datetime import UTC, datetime
from html.parser import HTMLParser

import numpy as np
import pytest

from logitd.exports.html import export_html
from logitd.schemas.models import ModelInfo
from tests.support.training import estimates, fit, noisy_table

COLUMN, LEVEL, LABEL = "<script>`a`</script>", '"><img src=x>', "</style><u>{{ 1 }}"
MODELS = {
    "plain": {"penalty": "none", "interactions": [[COLUMN, "g"]]},
    "smooth": {"transforms": "smooth", "interactions": [[COLUMN, "b"]]},
    "scorecard": {"transforms": "bins", "scorecard": {}, "validation": "holdout"},
    "classes": {"target": "g", "penalty": "none"},
    "ordinal": {"target": "g", "ordinal": [LEVEL, "q", "r"], "penalty": "none"},
    "trials": {"target": "k", "trials": "n", "transforms": "bins", "scorecard": {}},
    "text": {"types": {"note": "text"}, "exclude": [], "alpha": 0.01},
}


class Document(HTMLParser):
    def __init__(self, **params):
        super().__init__()
        table = noisy_table().replace({"g": {"p": LEVEL}}).rename(columns={"a": COLUMN})
        table["note"] = [f"word{row % 60} and word{row % 7}" for row in table.index]
        table["y"] = np.where(table["y"], LABEL, "no")
        if "b*g" in params.get("features", []):
            table["b*g"] = table[COLUMN]
        if "trials" in params:
            table = table.assign(k=np.arange(400) % 4, n=5)
        self.trained = fit(table, **{"validation": "none", "exclude": ["note"]} | params)
        self.tags, self.attributes, self.texts = set(), set(), []
        facts = dict.fromkeys(["name", "version", "job", "dataset"])
        facts |= {"id": "mdl_1", "aliases": [], "created_at": datetime.now(UTC)}
        info = ModelInfo(**dict(self.trained.report.summary), **facts)
        self.feed(export_html(self.trained.model, self.trained.report, info).decode())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, text):
        self.texts += filter(None, [text.strip()])

    def after(self, heading, text):
        """The next piece of text, from the first time that `text` comes under the heading."""
        return self.texts[self.texts.index(text, self.texts.index(heading)) + 1]


@pytest.mark.parametrize("kind", MODELS)
def test_users_text_stays_text_and_nothing_is_fetched(kind):
    document = Document(**MODELS[kind])
    assert "svg" in document.tags
    assert not document.tags & {"script", "img", "u", "link", "a", "iframe"}
    assert not document.attributes & {"src", "href", "style"}
    assert {COLUMN, LEVEL, "Coefficients", "Calibration", "Diagnostics"} <= set(document.texts)
    assert ("Scorecard" in document.texts) == ("scorecard" in MODELS[kind])


def test_its_figures_are_the_models():
    document = Document(penalty="none", validation="holdout")
    report = document.trained.report
    [test] = [each for each in report.tests.items if each.columns == ["g"]]
    assert document.after("Tests of whole features", str(test.df)) == f"{test.statistic:.2f}"
    assert document.after("Validation", "Gini") == f"{report.summary.metrics.validation.gini:.3f}"
    shown = float(document.after("Coefficients", "b").replace("−", "-"))
    assert shown == pytest.approx(estimates(document.trained)["b"], rel=5e-3)


@pytest.mark.parametrize("has_intercept", [True, False])
def test_an_odds_ratio_is_its_estimates_and_has_an_interval(has_intercept):
    texts = Document(penalty="none", fit_intercept=has_intercept).texts
    _, estimate, *_, ratio, interval = texts[texts.index("g=r") :][:7]
    low, high = map(float, interval.split(" to "))
    assert low < float(ratio) < high
    assert math.log(float(ratio)) == pytest.approx(float(estimate.replace("−", "-")), abs=0.01)


def test_a_column_with_the_name_of_a_pair_has_a_picture_of_its_own():
    document = Document(features=["b", "g", "b*g"], interactions=[["b", "g"]])
    assert document.texts.count("Effect of b*g") == 2
