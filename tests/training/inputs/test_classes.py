import numpy as np
import pytest

from logitd.errors import Refusal
from logitd.schemas.datasets import ReadOptions
from logitd.schemas.limits import Limits
from logitd.schemas.params import TrainParams
from logitd.tables.reading import read_table
from logitd.training.inputs.request import check_request
from tests.support.training import estimates, fit, noisy_table, warning_codes


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize(
    ("no", "yes"),
    [(0, 1), (-1, 1), ("false", "true"), ("No", "Yes"), ("not ill", "ill"), (0.0, 1.0)],
)
def test_any_spelling_of_yes_is_positive_in_any_row_order(no, yes, reverse):
    table = noisy_table(120, intercept=1)
    plain = estimates(fit(table, validation="none"))
    table["y"] = [yes if label else no for label in table["y"]]
    trained = fit(table[::-1] if reverse else table, validation="none")
    assert trained.model.positive_class == str(yes).removesuffix(".0")
    assert estimates(trained) == pytest.approx(plain, abs=1e-4)
    assert "positive_class_guessed" not in warning_codes(trained)


def test_the_rarer_of_two_codes_is_positive_with_a_warning():
    table = noisy_table(120, intercept=1).assign(y=lambda t: 2 - t["y"])
    trained = fit(table, validation="none")
    assert trained.model.positive_class == "2"
    assert warning_codes(trained)["positive_class_guessed"].columns == ["y"]
    chosen = fit(table, positive_class=1, validation="none")
    assert chosen.model.classes == ("2", "1")
    assert estimates(chosen)["a"] == pytest.approx(-estimates(trained)["a"], abs=1e-4)
    assert "positive_class_guessed" not in warning_codes(chosen)


def test_spellings_of_a_class_are_one_class_under_the_commonest():
    trained = fit(
        {"x": [1, 4, 2, 3, 2, 5], "y": ["ckd", "ckd\t", "CKD", "notckd", "notckd", "ckd"]}
    )
    assert trained.model.classes == ("notckd", "ckd")


@pytest.mark.parametrize(
    ("target", "found"),
    [
        (["a"] * 60, "only one class"),
        (np.linspace(10, 99, 60).round(2), "an amount"),
        ([f"user-{number}" for number in range(60)], "an id"),
    ],
)
def test_a_target_that_is_no_classes_is_refused(target, found):
    with pytest.raises(Refusal, match=found) as refusal:
        fit(noisy_table(60).assign(y=target))
    assert (refusal.value.code, refusal.value.column) == ("invalid_target", "y")


@pytest.mark.parametrize("shares", [[0, 0.25, 0.5, 1], ["10%", "20%", "50%"], np.arange(60) / 60])
def test_shares_are_refused_as_a_target(shares):
    with pytest.raises(Refusal, match=r"shares.*`trials`.*`ordinal`"):
        fit(noisy_table(60).assign(y=np.resize(shares, 60)))


def test_counts_or_grades_as_a_target_get_a_warning_unless_they_are_declared_classes():
    table = noisy_table(60).assign(y=np.arange(60) % 4)
    detail = warning_codes(fit(table, validation="none"))["numeric_classes"].detail
    assert "`trials`" in detail
    assert "`ordinal`" in detail
    declared = fit(table.assign(y=table["y"] / 4), validation="none", types={"y": "categorical"})
    assert "numeric_classes" not in warning_codes(declared)
    assert "numeric_classes" not in warning_codes(fit(table.assign(y=table["y"] % 2 + 1)))


def test_rows_with_no_target_are_left_out_and_counted():
    table = noisy_table(100)
    gaps = table.assign(y=table["y"].where(table.index >= 7))
    trained = fit(gaps)
    assert trained.report.summary.fit.rows == 93
    assert trained.report.summary.fit.rows_left_out == {"no_target": 7}
    assert estimates(trained) == pytest.approx(estimates(fit(table[7:])))


@pytest.mark.parametrize(
    "params", [{"positive_class": "p"}, {"threshold": 0.3}, {"offset": "a"}, {"penalty": "firth"}]
)
def test_what_needs_two_classes_is_refused_with_more(params):
    with pytest.raises(Refusal, match="is for two classes"):
        fit(noisy_table(60), target="g", **params)


def test_an_unknown_class_is_refused_with_the_known_ones():
    with pytest.raises(Refusal, match="'maybe', but the classes are '0' and '1'"):
        fit(noisy_table(60), positive_class="maybe")


def test_the_reference_class_has_no_coefficients_of_its_own():
    trained = fit(noisy_table(), target="g", penalty="none", reference_class="q")
    assert trained.model.reference_class == "q"
    assert not trained.model.coefficients[1].any()
    assert trained.model.coefficients[[0, 2]].all()


@pytest.mark.parametrize(("common", "rare"), [("M", "F"), ("S", "N"), ("T", "C"), ("Y", "Z")])
def test_a_letter_reads_as_yes_or_no_only_beside_its_opposite(common, rare):
    table = noisy_table(120, intercept=-1)
    trained = fit(table.assign(y=np.where(table["y"], rare, common)), validation="none")
    assert trained.model.positive_class == rare
    assert "positive_class_guessed" in warning_codes(trained)


def test_whole_prices_that_repeat_are_no_classes():
    with pytest.raises(Refusal, match="an amount"):
        fit(noisy_table(600).assign(y=np.arange(600) % 150 * 5 + 99))


def test_a_refusal_for_too_few_classes_says_where_the_rows_went():
    table = noisy_table(60)
    with pytest.raises(Refusal, match=r"only one class.* with a weight of zero"):
        fit(table.assign(w=table["y"]), weights="w")


@pytest.mark.parametrize(
    "params",
    [
        {"target": "y", "positive_class": 2},
        {"target": "g", "reference_class": "s"},
        {"target": "g", "class_weight": {"p": 2, "s": 2}},
        {"target": "y", "reference_levels": {"g": "s"}},
        {"target": "y", "reference_levels": {"a": 1}},
    ],
)
def test_a_label_that_the_profile_rules_out_is_refused_before_any_job(params, tmp_path):
    noisy_table(60).to_csv(tmp_path / "t.csv", index=False)
    profile = read_table(tmp_path / "t.csv", tmp_path / "t", ReadOptions(), Limits()).profile
    with pytest.raises(Refusal, match=list(params)[1]):
        check_request(profile, TrainParams(**params), Limits())
