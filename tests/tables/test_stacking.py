import numpy as np
import pandas as pd
import pytest

from logitd.schemas.datasets import ReadOptions
from logitd.schemas.limits import Limits
from logitd.schemas.params import TrainParams
from logitd.tables.reading import read_table
from logitd.tables.stacking import stack
from logitd.training.monitor import Monitor
from logitd.training.pipeline import train
from tests.support.samples import refused
from tests.support.training import estimates, fit, noisy_table, positive_probabilities


def month(seed, **columns):
    frame = noisy_table(120, seed)
    frame["b"] = (frame["b"] * 100).round(2)
    frame["day"] = pd.date_range("2024-01-01", periods=120, freq="61h")
    return frame.assign(**columns)


@pytest.fixture
def fit_stack(tmp_path_factory):
    def run(*files, **params):
        folder, tables = tmp_path_factory.mktemp("stack"), {}
        for name, file in zip(["ds_jan", "ds_feb"], files, strict=True):
            path = folder / f"{name}.csv"
            path.write_text(file if isinstance(file, str) else file.to_csv(index=False))
            tables[name] = read_table(path, folder / name, ReadOptions(), Limits())
        request = TrainParams(target="y", validation="none", **params)
        table = stack(tables, request.types)
        assert [part.path.parent.name for part in table.parts] == list(tables)
        return train(table, request, Limits(), Monitor(), folder)

    return run


def assert_as_one_file(trained, *months, **params):
    whole = fit(pd.concat(months), validation="none", **params)
    assert estimates(trained) == pytest.approx(estimates(whole), abs=1e-9)
    rows = pd.concat(months).astype({"day": str})
    expected = positive_probabilities(whole, rows)
    assert positive_probabilities(trained, rows) == pytest.approx(expected, abs=1e-9)


def in_german(frame):
    amounts = frame["b"].map(lambda b: f"{b:_.2f} €".replace(".", ",").replace("_", "."))
    return frame.assign(b=amounts).to_csv(
        index=False, sep=";", decimal=",", date_format="%d.%m.%Y %H:%M"
    )


def in_american(frame):
    written = frame.assign(b=frame["b"].map("${:,.2f}".format))
    return written[written.columns[::-1]].to_csv(index=False, date_format="%m/%d/%y %H:%M")


@pytest.mark.parametrize("ways", [(in_german, in_american), (in_american, in_german)])
def test_each_table_is_read_as_it_was_written(fit_stack, ways):
    months = month(1), month(2)
    months[0].loc[3, "day"] = months[1].loc[5, "a"] = None
    trained = fit_stack(*(write(each) for write, each in zip(ways, months, strict=True)))
    assert_as_one_file(trained, *months)


@pytest.mark.parametrize(
    ("january", "february"),
    [
        (1, 2),
        ("north", "south"),
        (np.nan, np.arange(120.0) % 7),
        (["p", "q"] * 60, np.nan),
        (["yes", "no"] * 60, "no"),
        (["x", "y", "z"] * 40, ["z", "new"] * 60),
    ],
)
def test_what_one_table_cannot_show_of_a_column_comes_from_the_other(fit_stack, january, february):
    months = month(1, extra=january), month(2, extra=february)
    trained = fit_stack(*months)
    assert any(term.startswith("extra") for term in estimates(trained))
    assert_as_one_file(trained, *months)


def test_a_target_may_say_yes_in_one_table_and_1_in_the_other(fit_stack):
    january, february = month(1), month(2)
    trained = fit_stack(january.assign(y=january["y"].map({0: "No", 1: "Yes"})), february)
    assert_as_one_file(trained, january, february)


@pytest.mark.parametrize(
    ("first", "later"), [(("no", "yes"), (0, 1)), (("in", "out"), ("IN", "OUT"))]
)
def test_classes_are_spelt_as_in_the_first_table(fit_stack, first, later):
    january = month(1, y=[first[at % 3 == 0] for at in range(120)])
    february = month(2, y=[later[at % 3 > 0] for at in range(120)])
    assert set(fit_stack(january, february).model.classes) == set(first)


@pytest.mark.parametrize("order", [1, -1])
def test_one_table_s_missing_code_stays_a_number_where_another_has_it_as_one(fit_stack, order):
    january = month(1, t=np.arange(120.0) % 30 - 15)
    february = month(2, t=[at % 30 if at % 25 else -9 for at in range(120)])
    trained = fit_stack(*[january, february][::order])
    assert_as_one_file(trained, january, february.replace({"t": {-9: np.nan}}))


def test_a_column_that_is_the_same_everywhere_is_left_out(fit_stack):
    trained = fit_stack(month(1, firm="A"), month(2, firm="A"))
    assert ["firm"] in [each.columns for each in trained.report.summary.warnings]


@pytest.mark.parametrize("params", [{}, {"types": {"b": "categorical"}}, {"weights": "b"}])
def test_a_missing_column_is_refused_by_name_if_it_is_used(fit_stack, params):
    months = month(1), month(2).drop(columns="b")
    with refused("unknown_column") as caught:
        fit_stack(*months, **params)
    assert caught.value.column == "b"
    assert caught.value.detail.startswith("Dataset ds_feb has no column 'b'")


def test_a_column_that_is_not_used_need_not_stack(fit_stack):
    months = month(1, shop_id=np.arange(120) % 40), month(2, a="high")
    for params in ({"exclude": ["a", "shop_id"]}, {"features": ["b", "g"]}):
        assert_as_one_file(fit_stack(*months, **params), *months, **params)


def test_a_clash_of_types_is_refused_by_name_until_types_settles_it(fit_stack):
    months = month(1, g=[1, 2, 3] * 40), month(2)
    with refused("invalid_parameter") as caught:
        fit_stack(*months)
    assert "'g' is numeric in dataset ds_jan and categorical in dataset ds_feb" in str(caught.value)
    params = {"types": {"g": "categorical"}}
    assert_as_one_file(fit_stack(*months, **params), *months, **params)


def test_two_units_are_a_clash(fit_stack):
    months = (month(1, size=[f"{n} {unit}" for n in range(120)]) for unit in ("mm", "cm"))
    with refused("invalid_parameter") as caught:
        fit_stack(*months)
    assert "in 'mm' in dataset ds_jan and in 'cm' in dataset ds_feb" in caught.value.detail


def test_a_bad_cell_is_named_with_its_dataset(fit_stack):
    with refused("invalid_cell") as caught:
        fit_stack(month(1), month(2, a=[*range(119), "1O"]))
    assert caught.value.detail.startswith("In dataset ds_feb: '1O' in column 'a', row 120,")
