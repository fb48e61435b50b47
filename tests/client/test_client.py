import gc
import io
import sqlite3

import numpy as np
import pandas as pd
import pytest

from logitd.client import Conflict, InvalidRequest, JobFailed, NotFound, WaitTimeout
from tests.api.tables import PENGUINS

FEATURES = ["bill_length_mm", "bill_depth_mm", "island"]
ENDLESS = {"solver": "sgd", "learning_rate": 1e-6, "tol": 0, "max_iter": 10**9}


@pytest.fixture(scope="module")
def frame():
    return pd.read_csv(PENGUINS)


@pytest.fixture(scope="module")
def model(client):
    return client.train(PENGUINS, target="species", features=FEATURES)


def estimates(client, model):
    return [item.estimate for item in client.coefficients(model).items]


def probabilities(answer):
    return [prediction.probabilities for prediction in answer.predictions]


@pytest.mark.parametrize(
    "form",
    [
        lambda client, frame: frame,
        lambda client, frame: frame.to_dict("records"),
        lambda client, frame: frame.convert_dtypes().iloc[::-1],
        lambda client, frame: io.BytesIO(PENGUINS.read_bytes()),
        lambda client, frame: client.upload(str(PENGUINS)),
    ],
    ids=["frame", "rows", "nullable", "stream", "dataset"],
)
def test_every_form_of_a_table_gives_the_same_model(client, model, frame, form):
    other = client.train(form(client, frame), target="species", features=FEATURES)
    assert estimates(client, other) == pytest.approx(estimates(client, model), abs=1e-3)


@pytest.mark.parametrize("form", [np.asarray, np.ndarray.tolist, pd.DataFrame])
def test_labels_can_come_apart_from_the_table(client, form):
    X = np.array([[0.0], [0], [1], [1], [1], [1], [np.nan]])
    y = np.array([1, 0, 1, 1, 1, 0, 1])
    model = client.train(form(X), y, penalty="none", missing="drop", validation="none")
    assert estimates(client, model) == pytest.approx([0, np.log(3)], abs=1e-8)
    assert probabilities(client.predict(model, form(X[2:3])))[0]["1"] == pytest.approx(0.75)
    assert client.evaluate(model, form(X[2:6]), y[2:6]).accuracy == 0.75


@pytest.mark.parametrize("table", [pd.DataFrame({"x": [1], "y": [2]}), [{"x": 1, "y": 2}]])
def test_labels_never_replace_a_column_of_the_same_name(client, table):
    with pytest.raises(ValueError, match="Name `y` otherwise"):
        client.train(table, [0])


def test_labels_keep_their_name_so_a_table_that_still_holds_them_is_refused(client, frame):
    assert client.train(frame[FEATURES], frame["species"]).params["target"] == "species"
    with pytest.raises(ValueError, match="has a column 'species'"):
        client.train(frame, frame["species"])
    with pytest.raises(TypeError, match="target="):
        client.train(frame, "species")


def test_rows_with_names_are_never_matched_by_position(client, model, frame):
    swapped = frame.loc[:2, ["bill_depth_mm", "bill_length_mm", "island"]]
    expected = probabilities(client.predict(model, swapped))
    series = [row for _, row in swapped.iterrows()]
    for rows in (series, swapped.itertuples(index=False), swapped.to_records(index=False)):
        assert probabilities(client.predict(model, rows)) == expected


def test_every_kind_of_pandas_column_trains_and_predicts(client):
    numbers = np.arange(60)
    table = pd.DataFrame(
        {
            "mixed": [1, "a", None] * 20,
            "band": pd.cut(numbers, 3),
            "month": pd.period_range("2020-01", periods=60, freq="M"),
            "wait": pd.to_timedelta(numbers % 7, unit="m"),
        }
    )
    model = client.train(table, pd.Series(pd.cut(numbers % 5, 2)), validation="none")
    assert [feature.name for feature in model.features] == list(table.columns)
    scored = client.score_frame(model, table).to_pydict()
    assert not any(scored["warnings"])
    for rows in (table, table.to_dict("records")):
        found = [p[model.positive_class] for p in probabilities(client.predict(model, rows))]
        assert found == scored[f"probability_{model.positive_class}"]


def test_an_unnamed_index_is_no_column(client, frame):
    dataset = client.upload(frame.sample(50, random_state=0))
    assert [column.name for column in dataset.columns] == list(frame.columns)


def test_rows_frames_and_files_score_alike(client, model, frame, tmp_path):
    expected = probabilities(client.predict(model, frame))
    nullable = [dict(row) for _, row in frame.head(5).convert_dtypes().iterrows()]
    assert probabilities(client.predict(model, nullable)) == expected[:5]
    assert client.predict_one(model, nullable[3]).probabilities == expected[3]
    for name, read in [("out.csv", pd.read_csv), ("out.parquet", pd.read_parquet)]:
        assert client.score_file(model, PENGUINS, tmp_path / name, keep=["species"]) == model.id
        scored = read(tmp_path / name)
        assert list(scored["species"]) == list(frame["species"])
        assert list(scored["probability_Gentoo"]) == pytest.approx([p["Gentoo"] for p in expected])


def test_a_refused_file_leaves_the_destination_alone(client, model, frame, tmp_path):
    (tmp_path / "out.csv").write_text("earlier")
    with pytest.raises(InvalidRequest) as raised:
        client.score_file(model, frame.drop(columns="island"), tmp_path / "out.csv")
    assert (raised.value.code, raised.value.problem.column) == ("missing_feature", "island")
    assert (tmp_path / "out.csv").read_text() == "earlier"


def test_infinity_is_refused_and_not_taken_for_missing(client, model):
    with pytest.raises(InvalidRequest, match="bill_depth_mm"):
        client.predict_one(model, dict(zip(FEATURES, [40, np.inf, "Dream"], strict=True)))


def test_a_job_can_be_watched_outwaited_and_cancelled(client):
    job, seen = client.submit(PENGUINS, target="species", **ENDLESS), []
    with pytest.raises(WaitTimeout):
        client.wait(job, on_progress=seen.append, timeout=0.5)
    assert {state.id for state in seen} == {job.id}
    with pytest.raises(Conflict):
        client.delete_job(job)
    client.cancel(job)
    with pytest.raises(JobFailed) as raised:
        client.wait(job)
    assert (raised.value.code, raised.value.problem.job) == ("job_cancelled", job.id)


def test_releases_move_forward_and_back(client):
    first, second = (client.train(PENGUINS, target="sex", name="client.v") for _ in range(2))
    client.promote("client.v", 1)
    with pytest.raises(NotFound, match="no earlier version"):
        client.rollback("client.v")
    client.promote("client.v", 2)
    client.promote("client.v", 2)
    assert client.model("client.v").id == second.id
    assert client.rollback("client.v").model == first.id
    with pytest.raises(Conflict):
        client.delete_model(first)
    with pytest.raises(Conflict, match="is version 1"):
        client.delete_alias("client.v", "live", expected_version=2)
    client.delete_alias("client.v", "live", expected_version=1)
    client.delete_model(first)
    assert [model.version for model in client.models(name="client.v")] == [2]


def test_each_rollback_goes_further_back_and_skips_what_was_rolled_back(client, model):
    document = client.export(model)
    for _ in range(4):
        client.import_model(document, name="client-back")
    for version in (1, 2, 3):
        client.promote("client-back", version)
    assert client.rollback("client-back").version == 2
    client.promote("client-back", 4)
    assert [client.rollback("client-back").version for _ in range(2)] == [2, 1]
    with pytest.raises(NotFound, match="no earlier version"):
        client.rollback("client-back")


@pytest.mark.parametrize("alias", ["..", "."])
def test_an_alias_of_dots_cannot_reach_the_model(client, alias):
    model = client.train(PENGUINS, target="sex", name="client-dots")
    with pytest.raises((NotFound, InvalidRequest)):
        client.delete_alias("client-dots", alias)
    assert client.model("client-dots").id == model.id


def test_exports_run_and_import(client, model, frame):
    copy = client.import_model(client.export(model), name="client-copy")
    expected = probabilities(client.predict(model, frame))
    assert probabilities(client.predict(copy, frame)) == expected
    query = client.export(model, "sql", dialect="sqlite", table="birds", keep=["species", "sex"])
    database = sqlite3.connect(":memory:")
    frame.to_sql("birds", database)
    scored = pd.read_sql(query.decode(), database)
    database.close()
    assert list(scored.columns[:2]) == ["species", "sex"]
    assert list(scored["probability_Gentoo"]) == pytest.approx([p["Gentoo"] for p in expected])


def test_a_models_reports_are_typed(client):
    model = client.train(PENGUINS, target="sex", alpha="cv")
    assert client.alpha_path(model).alpha == model.params["alpha"]
    assert client.loss(model).items[-1].loss == pytest.approx(model.fit.objective)
    assert list(client.curves(model).validation) == [model.positive_class]
    assert "separation" in {check.name for check in client.diagnostics(model).items}


def test_lists_go_past_the_first_page(client):
    made = [client.upload([{"x": index}]).id for index in range(62)]
    assert [dataset.id for dataset in client.datasets() if dataset.id in made] == made[::-1]


def test_reading_a_large_answer_sets_off_no_searches_for_garbage(client, model, frame):
    rows, phases = pd.concat([frame] * 30), []
    gc.callbacks.append(lambda phase, _: phases.append(phase))
    try:
        answer = client.predict(model, rows, explain=True)
    finally:
        gc.callbacks.pop()
    # Its 70,000 objects would set off a hundred.
    assert phases.count("start") < 30
    assert answer.predictions[0].warnings is not answer.predictions[1].warnings


@pytest.mark.parametrize("switch", [gc.enable, gc.disable])
def test_the_garbage_collector_is_left_as_it_was(client, model, switch):
    switch()
    try:
        client.model(model)
        assert gc.isenabled() == (switch is gc.enable)
    finally:
        gc.enable()


def test_a_table_of_the_wrong_form_is_told_which_method_takes_it(client, model, frame):
    for method, table, advice in [
        (client.predict, frame.iloc[0], "predict_one"),
        (client.predict, frame.iloc[0].to_dict(), "predict_one"),
        (client.predict, PENGUINS, "score_frame"),
        (client.score_frame, frame.to_dict("records"), "predict"),
    ]:
        with pytest.raises(TypeError, match=f"use `{advice}`"):
            method(model, table)


def test_scores_are_never_saved_under_the_suffix_of_another_format(client, model, tmp_path):
    with pytest.raises(ValueError, match="CSV or Parquet"):
        client.score_file(model, PENGUINS, tmp_path / "scores.XLSX")
    assert list(tmp_path.iterdir()) == []
