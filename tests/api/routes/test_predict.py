import gzip
import io
import json
import math
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import parse_qsl

import pyarrow.parquet as pq
import pytest

from logitd.api.requests.forms import form_pairs
from tests.api.tables import CUSTOMER, as_csv, customers, from_csv, new_name, ok, refused, train
from tests.support.waiting import until

PARQUET = "application/vnd.apache.parquet"


def ask(http, model, **row):
    return http.get("/predict", params={"model": model, **CUSTOMER, **row})


def chances(http, model, rows, **options):
    answer = ok(http.post("/predict", json={"model": model, "rows": rows, **options}))
    return [prediction["probabilities"]["yes"] for prediction in answer["predictions"]]


def test_one_row(http, churn):
    answer = ok(ask(http, churn))
    assert answer.keys() == {"model", "name", "version", "label", "probabilities", "warnings"}
    assert (answer["name"], answer["version"], answer["warnings"]) == (churn, 1, [])
    assert answer["label"] == max(answer["probabilities"], key=answer["probabilities"].get)
    assert ok(http.get(f"/models/{churn}/predict", params=CUSTOMER)) == answer


def test_a_row_scores_the_same_alone_in_a_batch_and_in_a_file(http, churn):
    rows = [{name: row[name] for name in CUSTOMER} for row in customers(30, seed=1)]
    for index, name in enumerate(CUSTOMER):
        rows[index][name] = None
    rows[5]["plan"] = "never seen"
    path = f"/models/{churn}/predict"
    batch = chances(http, churn, rows)
    assert [chances(http, churn, [row])[0] for row in rows] == batch
    assert [ok(ask(http, churn, **row))["probabilities"]["yes"] for row in rows] == batch
    assert chances(http, churn, None, explain=None, X=[list(row.values()) for row in rows]) == batch
    assert chances(http, churn, rows * 700) == batch * 700  # Through a helper process.
    scored = from_csv(http.post(path, files={"file": as_csv(rows).encode()}).text)
    assert [float(row["probability_yes"]) for row in scored] == batch


def test_spellings_of_a_level_and_of_a_boolean(http, churn):
    *ones, padded = chances(http, churn, [CUSTOMER | {"floor": v} for v in (1, 1.0, "1", "01")])
    assert len(set(ones)) == 1
    assert padded not in ones
    members = [CUSTOMER | {"member": value} for value in (False, "FALSE", 0, True)]
    *noes, yes = chances(http, churn, members)
    assert len(set(noes)) == 1
    maybe = ok(ask(http, churn, member="maybe"))
    assert maybe["probabilities"]["yes"] != yes
    assert [warning["code"] for warning in maybe["warnings"]] == ["unseen_level"]


def test_features_match_by_name(http, churn):
    backwards = dict(reversed(CUSTOMER.items())) | {"extra": [1, {}]}
    assert chances(http, churn, [backwards]) == chances(http, churn, [CUSTOMER])
    misspelt = {name.replace("plan", "plam"): value for name, value in CUSTOMER.items()}
    response = http.post("/predict", json={"model": churn, "rows": [CUSTOMER, misspelt]})
    refused(response, 422, "missing_feature")
    assert (response.json()["row"], response.json()["column"]) == (2, "plan")
    response = http.get(f"/models/{churn}/predict", params=misspelt)
    assert "'plan'" in refused(response, 422, "missing_feature")


@pytest.mark.parametrize("number", ["NaN", "Infinity", "-Infinity", "1e999"])
def test_numbers_must_be_finite(http, churn, number):
    for body in ({"rows": [CUSTOMER | {"age": "?"}]}, {"rows": [CUSTOMER], "threshold": "?"}):
        text = json.dumps(body).replace('"?"', number)
        ok(http.post(f"/models/{churn}/predict", content=text), 422)
    ok(ask(http, churn, age=number), 422)
    ok(ask(http, churn, _threshold=number), 422)


@pytest.mark.parametrize("size", [1e6, -1e6, 1e300])
def test_huge_features_give_probabilities(http, penguins, size):
    query = {"model": penguins, "bill_length_mm": size, "flipper_length_mm": -size}
    answer = ok(http.get("/predict", params=query))
    assert sum(answer["probabilities"].values()) == pytest.approx(1)
    assert answer["warnings"][0]["code"] == "out_of_range"


def test_options(http, churn):
    answer = ok(ask(http, churn, _explain="true", _interval=1))
    chance, (low, high) = answer["probabilities"]["yes"], answer["interval"]
    score = answer["explanation"]["base"] + sum(answer["explanation"]["contributions"].values())
    assert score == pytest.approx(math.log(chance / (1 - chance)))
    assert low < chance < high
    assert [ok(ask(http, churn, _threshold=t))["label"] for t in (0.001, 0.999)] == ["yes", "no"]
    body = {"model": churn, "rows": [CUSTOMER], "explain": True, "interval": True}
    [posted] = ok(http.post("/predict", json=body))["predictions"]
    assert posted.keys() == {"label", "probabilities", "explanation", "interval"}
    assert posted.items() <= answer.items()


def test_a_bad_query_says_what_to_send(http, churn):
    assert "'_explain'" in refused(ask(http, churn, _explian=1), 422, "unknown_parameter")
    assert "'_threshold'" in refused(ask(http, churn, threshold=0.2), 422, "unknown_parameter")
    assert "POST" in refused(ask(http, churn, age=[1, 2]), 422, "invalid_parameter")
    assert "`model`" in refused(http.get("/predict", params=CUSTOMER), 422, "invalid_parameter")
    assert churn in refused(ask(http, churn + "x"), 404, "not_found")
    refused(ask(http, churn, age="old"), 422, "invalid_cell")


@pytest.mark.parametrize(
    "body",
    [
        {},
        [CUSTOMER],
        {"rows": CUSTOMER},
        {"rows": [1]},
        {"rows": [CUSTOMER], "X": [[1, 2, 3, 4]]},
        {"X": [[1]]},
        {"row": [CUSTOMER]},
        {"rows": [CUSTOMER], "model": 1},
        {"rows": [CUSTOMER | {"age": {"a": 1}}]},
    ],
)
def test_a_bad_body_is_a_422(http, churn, body):
    assert ok(http.post(f"/models/{churn}/predict", json=body), 422)["code"]


def test_the_path_and_the_body_must_agree(http, churn, penguins):
    path = f"/models/{churn}:1/predict"
    assert ok(http.post(path, json={"model": churn, "rows": []}))["predictions"] == []
    refused(http.post(path, json={"model": penguins, "rows": []}), 422, "invalid_parameter")


def test_a_feature_may_be_named_like_an_option(http):
    rows = [
        {"model": row["plan"], "threshold": row["age"], "_explain": row["floor"], "a b&c=": n % 3}
        | {"left": row["left"]}
        for n, row in enumerate(customers())
    ]
    name = train(http, rows, name=new_name())["name"]
    answer = ok(http.get(f"/models/{name}/predict", params=rows[0]))
    assert [answer["probabilities"]["yes"]] == chances(http, name, rows[:1])
    response = http.get("/predict", params=rows[0] | {"model": name})
    assert "/models/{ref}/predict" in refused(response, 422, "missing_feature")


def test_a_file_comes_back_in_the_format_asked_for(http, churn):
    rows = [CUSTOMER | {"id": f"=00{n}", "age": n} for n in range(20, 60)]
    path, text = f"/models/{churn}/predict", as_csv(rows).encode()
    form = {"files": {"file": text}, "data": {"keep": '["id"]'}}
    response = http.post(path, **form, headers={"Accept": f"text/html, {PARQUET};q=0.9, */*"})
    table = pq.read_table(io.BytesIO(response.content))
    assert response.headers["content-type"] == PARQUET
    assert response.headers["Logitd-Model"] == ok(ask(http, churn))["model"]
    assert table["id"].to_pylist() == [row["id"] for row in rows]
    assert table["probability_yes"].to_pylist() == chances(http, churn, rows)

    raw = {"content": gzip.compress(text), "headers": {"Content-Type": "application/gzip"}}
    scored = from_csv(http.post("/predict", params={"model": churn, "keep": "id"}, **raw).text)
    assert len(scored) == len(rows)
    assert not scored[0]["id"].startswith("=")
    refused(http.post(path, **form, headers={"Accept": "image/png"}), 406, "not_acceptable")


def test_a_bad_last_row_of_a_file_is_still_a_422(http, churn):
    text = as_csv([CUSTOMER] * 5_000 + [CUSTOMER | {"age": "old"}])
    response = http.post(f"/models/{churn}/predict", files={"file": text.encode()})
    refused(response, 422, "invalid_cell")
    assert (response.json()["row"], response.json()["column"]) == (5_001, "age")


def test_a_compressed_or_unlabelled_body_is_refused_by_name(http, churn):
    response = http.post(f"/models/{churn}/predict", content=as_csv([CUSTOMER]))
    assert "text/csv" in refused(response, 415, "unsupported_media_type")
    body = gzip.compress(json.dumps({"model": churn, "rows": [CUSTOMER]}).encode())
    response = http.post("/predict", content=body, headers={"Content-Encoding": "gzip"})
    refused(response, 415, "unsupported_media_type")


def test_scoring_stops_when_its_caller_hangs_up(server, churn):
    header, row = as_csv([CUSTOMER]).encode().splitlines(keepends=True)
    body = gzip.compress(header) + gzip.compress(row * 1_000_000) * 200
    headers = {"Content-Type": "application/gzip", "X-Request-Id": churn}
    with closing(HTTPConnection(server.url.removeprefix("http://"))) as connection:
        connection.request("POST", f"/models/{churn}/predict", body, headers)
        until(lambda: list(server.data_dir.rglob("scores")))
    line = until(lambda: [line for line in server.log().splitlines() if f'id": "{churn}' in line])
    assert json.loads(line[0])["status"] == 400
    assert not list(server.data_dir.rglob("scores"))


@pytest.mark.parametrize(
    "query",
    ["", "a=1&&b=&c", "a+b=%28x+y%29=&%C3%A9=%ff%2B%", "a%3Db=c%26d&e=%3d+f", "é=%2526"],
)
def test_a_query_is_split_before_it_is_unescaped(query):
    assert form_pairs(query.encode()) == parse_qsl(query, keep_blank_values=True)
