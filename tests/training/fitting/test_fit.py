"""The parameters that steer a fit from outside the solver: alpha, starts and patience."""

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError
from scipy.special import expit

from logitd.errors import Refusal
from logitd.schemas.params import TrainParams
from tests.support.training import estimates, fit, noisy_table, warning_codes


def mostly_noise(rows=300, columns=40):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")
    return table.assign(y=(rng.logistic(size=rows) < 1.5 * table["x0"]).astype(int))


@pytest.mark.parametrize("penalty", ["l1", "l2"])
def test_cv_picks_the_best_alpha_of_its_path_and_beats_the_default(penalty):
    table = mostly_noise()
    tuned, plain = (
        fit(table, penalty=penalty, alpha="cv").report,
        fit(table, penalty=penalty).report,
    )
    best = min(tuned.path.items, key=lambda point: point.log_loss)
    assert tuned.summary.params["alpha"] == tuned.path.alpha == best.alpha
    assert tuned.path.items[-1].alpha < best.alpha < tuned.path.items[0].alpha
    assert tuned.summary.metrics.validation.log_loss < plain.summary.metrics.validation.log_loss
    assert plain.path is None


def test_a_long_table_chooses_alpha_on_one_fold_unless_folds_is_given():
    table, params = mostly_noise(22_000, 3), {"alpha": "cv", "validation": "none"}
    one, five = (fit(table, **params, **more).report.path for more in ({}, {"folds": 5}))
    assert one.items[0].std_error is None
    assert five.items[0].std_error > 0
    losses = {point.alpha: point.log_loss for point in five.items}
    assert losses[one.alpha] == pytest.approx(losses[five.alpha], rel=1e-3)


def test_chance_among_a_few_events_does_not_end_the_search_for_alpha():
    rng = np.random.default_rng(1)
    x = rng.normal(size=(20_000, 8)).round(2)
    y = rng.random(len(x)) < expit(0.22 * x[:, :4].sum(axis=1) - 6.3)
    table = pd.DataFrame(x).add_prefix("x").assign(y=y.astype(int))
    path = fit(table, alpha="cv", validation="none").report.path
    assert path.items[0].alpha > path.alpha > path.items[-1].alpha


@pytest.mark.parametrize(
    ("params", "warned"),
    [
        ({"alpha": 10}, True),
        ({"alpha": 0.5, "penalty": "l1"}, True),
        ({"alpha": 10, "target": "g"}, True),
        ({"alpha": 0.01}, False),
        ({}, False),
    ],
)
def test_an_alpha_that_flattens_the_model_gets_a_warning(params, warned):
    assert ("strong_penalty" in warning_codes(fit(noisy_table(), **params))) == warned


def test_a_fit_that_is_cut_short_says_so():
    table = {"x": [0, 0, 1, 1, 1, 1], "y": [0, 1, 0, 1, 1, 1]}
    assert estimates(fit(table, penalty="none")) == pytest.approx(
        {"(Intercept)": 0, "x": np.log(3)}, abs=1e-9
    )
    cut = fit(table, penalty="none", max_iter=1)
    assert not cut.report.summary.fit.converged
    assert "not_converged" in warning_codes(cut)


@pytest.mark.parametrize("params", [{}, {"target": "g"}, {"target": "g", "penalty": "none"}])
def test_a_start_at_the_optimum_begins_the_curve_there(params):
    table = noisy_table()[["g", "a", "y", "b"]]
    first = fit(table, validation="none", **params)
    numbers = fit(table, initial_weights=list(estimates(first).values()), **params)
    model = fit(table[table.columns[::-1]], initial_weights="m", start=first.model, **params)
    for again in (numbers, model):
        assert again.report.loss.items[0].loss == pytest.approx(first.report.summary.fit.objective)


def test_a_start_from_a_model_with_the_other_class_positive_is_turned_round():
    first = fit(noisy_table(), positive_class=0)
    again = fit(noisy_table(), initial_weights="m", start=first.model)
    assert again.report.loss.items[0].loss == pytest.approx(first.report.summary.fit.objective)


@pytest.mark.parametrize(
    "params", [{"tol": 1e155}, {"class_weight": {"1": 1e308}}, {"initial_weights": [[0, -1e308]]}]
)
def test_a_number_that_would_overflow_is_refused(params):
    with pytest.raises(ValidationError, match=next(iter(params))):
        TrainParams.model_validate(params)


def test_a_start_of_the_wrong_length_is_refused_with_the_order():
    with pytest.raises(Refusal, match=r"needs 6, in the order '\(Intercept\)', 'a', 'b', 'g=p'"):
        fit(noisy_table(), initial_weights=[1, 2])


def test_patience_stops_an_overfitting_run_and_the_curve_shows_why():
    params = {"solver": "gd", "learning_rate": 0.3, "penalty": "none", "validation": "holdout"}
    report = fit(mostly_noise(150), patience=5, **params).report
    assert (report.summary.fit.stop_reason, report.summary.fit.rows) == ("patience", 150)
    assert report.summary.fit.iterations < 100
    watched = [point.validation_loss for point in report.loss.items]
    assert watched[-6] == min(watched) < watched[0]


@pytest.mark.parametrize("params", [{}, {"penalty": "none", "reference_levels": {"g": "Q"}}])
def test_the_resolved_parameters_name_the_references_and_give_the_same_model(params):
    table = noisy_table().assign(empty=None)
    columns = {"features": ["a", "g", "empty"], "types": {"empty": "categorical"}}
    first = fit(table, missing="impute", **columns, **params)
    resolved = first.report.summary.params
    assert resolved["reference_levels"] == {"g": "q" if params else "p", "empty": "(missing)"}
    assert (resolved["positive_class"], resolved["reference_class"]) == ("1", "0")
    assert estimates(fit(table, **resolved)) == estimates(first)


def test_one_class_cannot_be_both_positive_and_the_reference():
    with pytest.raises(Refusal, match="the same class"):
        fit(noisy_table(), positive_class=1, reference_class=1)


def test_the_resolved_parameters_keep_a_threshold_that_was_tuned_beside_class_weights():
    table = noisy_table(intercept=-2)
    first = fit(table, class_weight="balanced", threshold="f1").report.summary
    assert fit(table, **first.params).report.summary.threshold == pytest.approx(first.threshold)
