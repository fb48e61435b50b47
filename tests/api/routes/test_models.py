import json
import sqlite3
from contextlib import closing
from dataclasses import replace
from xml.etree import ElementTree

import onnxruntime
import pytest

from logitd.store import models
from logitd.store.summaries import abridged
from tests.api.tables import CUSTOMER, as_csv, customers, new_name, ok, refused, train
from tests.support.samples import packed


def version_of(http, ref):
    return ok(http.get(f"/models/{ref}/predict", params=CUSTOMER))["version"]


def test_references_follow_versions_and_aliases_at_once(http):
    name = new_name()
    first = train(http, name=name)
    assert version_of(http, name) == 1
    assert "unpinned" in [warning["code"] for warning in train(http, name=name)["warnings"]]
    assert [version_of(http, ref) for ref in (name, f"{name}:1", first["id"])] == [2, 1, 1]

    live = f"/models/{name}/aliases/live"
    for version in (1, 2, 1):
        assert ok(http.put(live, json={"version": version}))["version"] == version
        assert version_of(http, name) == version_of(http, f"{name}@live") == version
    assert [target["version"] for target in ok(http.get(live))["history"]] == [2, 1]
    assert ok(http.get(f"/models/{name}/aliases"))["items"] == [ok(http.get(live))]
    refused(http.delete(f"/models/{name}:1"), 409, "in_use")

    for place in ("params", "json"):
        refused(
            http.request("DELETE", live, **{place: {"expected_version": 2}}), 409, "alias_moved"
        )
    ok(http.delete(live), 204)
    assert version_of(http, name) == 2
    refused(http.get(f"/models/{name}@live/predict", params=CUSTOMER), 404, "not_found")
    ok(http.delete(f"/models/{name}"), 204)
    assert version_of(http, name) == 1
    ok(http.delete(f"/models/{name}"), 204)
    for ref in (name, f"{name}:1", first["id"]):
        refused(http.get(f"/models/{ref}/predict", params=CUSTOMER), 404, "not_found")
    train(http, name=name)
    assert version_of(http, name) == 3


def test_a_bad_move_is_refused(http, churn):
    live = f"/models/{churn}/aliases/live"
    refused(http.put(live, json={"version": 99}), 404, "not_found")
    refused(http.put(live, json={"version": 10**30}), 422, "invalid_parameter")
    refused(http.put(live, json={"versoin": 1}), 422, "unknown_parameter")
    refused(http.put(live, content=b" " * 2**21), 413, "too_large")
    refused(http.put(f"{live}@x", json={"version": 1}), 422, "invalid_parameter")


def test_what_training_found_is_served(http, churn):
    model = ok(http.get(f"/models/{churn}"))
    assert (model["classes"], model["positive_class"]) == (["no", "yes"], "yes")
    assert ok(http.get("/models", params={"name": churn})) == {"items": [model], "next": None}
    losses = [point["loss"] for point in ok(http.get(f"/models/{churn}/loss"))["items"]]
    assert losses[0] > losses[-1] == pytest.approx(model["fit"]["objective"])
    assert ok(http.get(f"/models/{churn}/curves"))["validation"]["yes"]["roc"]
    checks = ok(http.get(f"/models/{churn}/diagnostics"))["items"]
    assert {check["name"]: check["status"] for check in checks}["separation"] == "passed"
    assert "alpha: cv" in refused(http.get(f"/models/{churn}/path"), 404, "not_found")


def test_coefficients_can_be_cut_to_the_largest(http, churn):
    items = ok(http.get(f"/models/{churn}/coefficients"))["items"]
    assert all(item["ci_low"] < item["estimate"] < item["ci_high"] for item in items)
    features = ok(http.get(f"/models/{churn}"))["features"]
    ranges = {each["name"]: each["max"] - each["min"] for each in features if each["max"]}
    largest = sorted(items[1:], key=lambda i: -abs(i["estimate"]) * ranges.get(i["term"], 1))[:2]
    assert ok(http.get(f"/models/{churn}/coefficients?limit=2"))["items"] == [items[0], *largest]


def test_the_path_and_a_picture_of_two_curves(http, churn):
    model = train(http, alpha="cv")
    assert ok(http.get(f"/models/{model['id']}/path"))["alpha"] == model["params"]["alpha"]
    response = http.get(f"/models/{churn}/loss.svg", params={"compare": model["id"]})
    assert response.headers["content-type"] == "image/svg+xml"
    text = " ".join(ElementTree.fromstring(response.text).itertext())
    assert f"{churn}:1" in text
    assert model["id"][-8:] in text


def test_evaluating_the_training_rows_gives_the_training_metrics(http, churn):
    model, rows = ok(http.get(f"/models/{churn}")), customers()
    for request in (
        {"json": {"rows": rows}},
        {"files": {"file": as_csv(rows).encode()}},
        {"json": {"dataset": model["dataset"]}},
    ):
        metrics = ok(http.post(f"/models/{churn}/evaluate", **request))
        assert metrics["log_loss"] == pytest.approx(model["metrics"]["train"]["log_loss"])
    unlabelled = http.post(f"/models/{churn}/evaluate", json={"rows": [CUSTOMER]})
    assert "left" in ok(unlabelled, 422)["detail"]


def test_an_export_imports_as_the_same_model(http, churn):
    document, name = http.get(f"/models/{churn}/export").content, new_name()
    as_json = {"Content-Type": "application/json"}
    ok(http.post("/models/import", content=document, params={"name": name}, headers=as_json), 201)
    copy = ok(http.post("/models/import", files={"file": document}, data={"name": name}), 201)
    assert copy["version"] == 2
    answers = [ok(http.get(f"/models/{ref}/predict", params=CUSTOMER)) for ref in (churn, name)]
    assert answers[0]["probabilities"] == answers[1]["probabilities"]
    for junk in (b"", b"{}", document[:-40]):
        refused(http.post("/models/import", content=junk), 422, "invalid_model")


def test_sql_and_onnx_exports_run(http, churn):
    expected = ok(http.get(f"/models/{churn}/predict", params=CUSTOMER))["probabilities"]["yes"]
    query = {"format": "sql", "dialect": "sqlite", "table": "people", "keep": "id"}
    sql = http.get(f"/models/{churn}/export", params=query).text
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE people (id, {', '.join(CUSTOMER)})")
        database.execute("INSERT INTO people VALUES (7, ?, ?, ?, ?)", list(CUSTOMER.values()))
        row = database.execute(sql).fetchone()
    assert (row[0], row[-2]) == (7, pytest.approx(expected))
    session = onnxruntime.InferenceSession(http.get(f"/models/{churn}/export?format=onnx").content)
    assert [each.name for each in session.get_inputs()] == list(CUSTOMER)
    refused(http.get(f"/models/{churn}/export?format=pickle"), 422, "invalid_parameter")


def test_curves_and_effects_are_drawn(http, churn):
    path = f"/models/{churn}"
    for name, query, shown in (
        ("curves", {"kind": "gains", "compare": churn}, f"{churn}:1"),
        ("curves", {"kind": "calibration"}, "Observed share"),
        ("effects", {}, ok(http.get(f"{path}/effects"))["items"][0]["name"]),
    ):
        answer = http.get(f"{path}/{name}.svg", params=query)
        assert answer.headers["content-type"] == "image/svg+xml"
        assert shown in answer.text
        ok(http.get(f"{path}/{name}.svg", params=query | {"class": "absent"}), 404)


def test_a_typical_row_is_answered_and_a_boundary_outlives_its_dataset(http):
    model = train(http, [row | {"visits": at % 9} for at, row in enumerate(customers())])
    path = f"/models/{model['id']}"
    row = ok(http.get(f"{path}/row"))["row"]
    assert ok(http.get(f"{path}/predict", params=row))["warnings"] == []
    ranking = ok(http.get(f"{path}/effects?points=false"))["items"]
    assert ranking == [each | {"points": []} for each in ok(http.get(f"{path}/effects"))["items"]]
    refused(http.get(f"{path}/scorecard"), 404, "not_found")
    refused(http.get(f"{path}/coefficients?class=absent"), 404, "not_found")
    refused(http.get(f"{path}/boundary.svg?x=absent"), 422, "invalid_parameter")
    assert "Dots are" in http.get(f"{path}/boundary.svg").text
    http.delete(f"/datasets/{model['dataset']}").raise_for_status()
    assert "Dots are" not in http.get(f"{path}/boundary.svg").raise_for_status().text


def test_a_model_is_handed_over_as_a_document_and_compared(http, churn):
    path = f"/models/{churn}"
    document = http.get(f"{path}/export", params={"format": "html"})
    assert document.headers["content-disposition"].endswith('.html"')
    assert f"{churn}:1" in document.text
    card = http.get(f"{path}/export", params={"format": "scorecard"})
    assert ok(card, 422)["code"] == "not_exportable"
    request = {"rows": customers(), "by": "left", "against": churn}
    result = ok(http.post(f"{path}/evaluate", json=request))
    assert sorted(group["positive_rate"] for group in result["groups"]) == [0, 1]
    assert (result["against"]["log_loss"]["difference"], result["against"]["better"]) == (0, None)
    ok(http.post(f"{path}/evaluate", json=request | {"against": "absent"}), 404)


def test_a_large_description_comes_whole_on_request(server, open_store):
    matrix, summary = [[0.0] * 600] * 600, json.loads(packed().summary)
    summary["metrics"]["train"]["confusion_matrix"] = matrix
    brief, whole = abridged(json.dumps(summary))
    large = replace(packed(), summary=brief, full_summary=whole)
    path = f"/models/{models.add(open_store(data_dir=server.data_dir), large, None).id}"
    assert ok(server.http.get(path))["omitted"] == ["metrics.confusion_matrix"]
    full = ok(server.http.get(path, params={"full": True}))
    assert (full["omitted"], full["metrics"]["train"]["confusion_matrix"]) == ([], matrix)
