import pytest

from logitd.client import Conflict, InvalidRequest, NotBetter, NotFound
from tests.support.training import noisy_table

QUICK = {"target": "y", "validation": "none"}


@pytest.fixture(scope="module")
def months(client):
    return [client.upload(noisy_table(200, seed)) for seed in (1, 2)]


@pytest.fixture(scope="module")
def first(client, months):
    return client.train(months[0], name="retrained", alpha=0.5, exclude=["g"], **QUICK)


def test_a_column_that_is_constant_in_each_dataset_is_usable_in_their_stack(client):
    parts = [client.upload([{"month": month, "y": y} for y in "aab"]) for month in ("May", "June")]
    assert [part.columns[0].left_out for part in parts] == ["constant"] * 2
    stack = client.stack(parts)
    assert (stack.rows, stack.columns[0].distinct, stack.columns[0].left_out) == (6, 2, None)


def test_a_stack_that_names_a_dataset_twice_is_refused_as_in_training(client, months):
    repeated = [*months, months[0]]
    with pytest.raises(InvalidRequest, match="twice") as profiling:
        client.stack(repeated)
    with pytest.raises(InvalidRequest) as training:
        client.submit(repeated, **QUICK)
    assert profiling.value.problem == training.value.problem


def test_from_repeats_a_request_on_its_data_or_on_other_data(client, months, first):
    again = client.train(from_="retrained:1")
    assert (again.name, again.request) == ("retrained", first.request)
    assert (again.dataset, again.datasets) == (months[0].id, [months[0].id])
    assert again.fit.objective == pytest.approx(first.fit.objective)

    both = client.train(months, from_=first)
    assert (both.fit.rows, both.dataset) == (400, None)
    assert both.datasets == client.job(both.job).datasets == [month.id for month in months]
    assert client.train(from_=both).datasets == both.datasets

    frame = noisy_table(50)
    assert client.train(frame, from_=first).request == first.request
    assert client.train(frame[["a", "g"]], frame["y"].rename("z"), from_=first).fit.rows == 50


@pytest.mark.parametrize(
    ("given", "dropped"),
    [
        ({"alpha": 2.0, "exclude": []}, []),
        ({"penalty": "none"}, ["alpha"]),
        ({"formula": "y ~ a * b"}, ["target"]),
        ({"features": ["a", "g"]}, ["exclude"]),
    ],
)
def test_other_fields_override_the_request(client, first, given, dropped):
    kept = {name: value for name, value in first.request.items() if name not in dropped}
    assert client.train(from_=first, **given).request == kept | given


def test_a_guessed_positive_class_stays_when_the_other_becomes_the_rarer(client):
    def table(labels):
        return [{"x": at % 3, "y": label, "z": label} for at, label in enumerate(labels * 4)]

    before, after = client.train(table("aabab"), **QUICK), client.upload(table("bbaba"))
    assert before.positive_class == "b"
    for given in ({}, {"formula": "y ~ x"}):
        assert client.train(after, from_=before, **given).positive_class == "b"
    for given in ({"formula": "z ~ x"}, {"reference_class": "b"}, {"positive_class": "a"}):
        assert client.train(after, from_=before, **given).positive_class == "a"


def test_a_new_file_has_the_missing_values_of_the_earlier_one(client):
    rows = [{"x": x, "y": y} for x, y in zip([1, 2, 3, 5, 77] * 4, "ab" * 10, strict=True)]
    before = client.train(rows, na_values=["77"], **QUICK)
    assert client.train(rows, from_=before).features[0].max == 5
    assert client.train(rows, from_=before, na_values=[]).features[0].max == 77
    client.delete_dataset(before.dataset)
    assert client.train(rows, from_=before).features[0].max == 77


def test_a_formula_s_dot_brings_in_no_column_that_the_model_was_kept_from(client, months):
    narrow = client.train(months[0], features=["a", "b"], **QUICK)
    for formula, names in {"y ~ . + a:b": ["a", "b"], "y ~ . - b + g": ["a", "g"]}.items():
        features = client.train(from_=narrow, formula=formula).features
        assert [feature.name for feature in features] == names


@pytest.mark.parametrize("name", ["retrained-copy", None])
def test_an_imported_model_is_retrained_under_the_name_it_has_here(client, months, first, name):
    copy = client.import_model(client.export(first), name=name)
    again = client.train(months[0], from_=copy)
    assert (again.name, again.version) == (name, name and 2)


def test_fields_are_checked_together_with_the_request(client, first):
    with pytest.raises(InvalidRequest, match="`l1_ratio` would be ignored"):
        client.submit(from_=first, l1_ratio=0.2)
    net = client.train(from_=first, penalty="elasticnet")
    assert client.train(from_=net, l1_ratio=0.2).params["l1_ratio"] == 0.2


def test_a_form_repeats_dataset(http, months, first):
    fields = {"from": first.id, "dataset": [month.id for month in months]}
    assert http.post("/train", data=fields).json()["datasets"] == fields["dataset"]


def test_what_cannot_be_stacked_or_found_makes_no_job(client, months, first):
    narrow = client.upload(noisy_table(50).drop(columns="b"))
    with pytest.raises(InvalidRequest, match=narrow.id) as caught:
        client.submit([months[0], narrow], from_=first)
    assert caught.value.problem.column == "b"
    with pytest.raises(InvalidRequest, match="`decimal` cannot apply"):
        client.submit(months, decimal=",", **QUICK)

    orphan = client.train(narrow, **QUICK)
    job = client.submit(from_=orphan, idempotency_key="retrain once")
    client.wait(job)
    client.delete_dataset(narrow)
    assert client.submit(from_=orphan, idempotency_key="retrain once").id == job.id
    with pytest.raises(NotFound, match="has been deleted"):
        client.submit(from_=orphan)
    with pytest.raises(NotFound, match="imported"):
        client.submit(from_=client.import_model(client.export(first)))


def test_a_release_must_beat_the_version_in_use(client, months, monkeypatch):
    for alpha in (100, 0.01, 0.01):
        client.train(months[0], name="proven", alpha=alpha, **QUICK)
    with pytest.raises(NotFound):
        client.promote("proven", 2, if_better_on=months[1])
    client.promote("proven", 1)
    assert client.promote("proven", 2, if_better_on=months[1]).version == 2
    for version, better in ((1, False), (3, None)):
        with pytest.raises(NotBetter) as caught:
            client.promote("proven", version, if_better_on=months[1])
        assert caught.value.comparison.better is better
    assert client.alias("proven").version == 2

    def evaluate_during_a_release(*arguments, evaluate=client.evaluate, **options):
        client.promote("proven", 3)
        return evaluate(*arguments, **options)

    client.promote("proven", 1)
    monkeypatch.setattr(client, "evaluate", evaluate_during_a_release)
    with pytest.raises(Conflict):
        client.promote("proven", 2, if_better_on=months[1])
    assert client.alias("proven").version == 3


def test_a_release_that_must_be_better_may_not_rename_classes(client):
    table = noisy_table(200)
    client.train(
        table.assign(y=table["y"].map({0: "no", 1: "yes"})), name="renamed", alpha=100, **QUICK
    )
    client.promote("renamed", 1)
    client.train(table, from_="renamed", alpha=0.01)
    with pytest.raises(InvalidRequest, match=r"expect \['no', 'yes'\]"):
        client.promote("renamed", 2, if_better_on=table)
    assert client.alias("renamed").version == 1


def test_features_cannot_take_a_column_out_of_an_earlier_formula(client, months):
    before = client.train(months[0], formula="y ~ a + b", validation="none")
    with pytest.raises(InvalidRequest, match="`features` contradicts `formula` about 'b'"):
        client.submit(from_=before, features=["a"])
