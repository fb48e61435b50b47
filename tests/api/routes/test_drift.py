import json
import re
import sqlite3
from contextlib import closing

import pytest

from logitd.client import Client
from tests.api.tables import CUSTOMER, as_csv, customers, new_name, ok, refused
from tests.support.waiting import until

CSV = {"Content-Type": "text/csv"}
SOUND = customers(300, seed=1)
FAULTY = [row | {"age": row["age"] * 12, "plan": "secret"} for row in SOUND]
TENSORS = [
    {"name": key, "datatype": "BYTES", "shape": [1], "data": [str(value)]}
    for key, value in CUSTOMER.items()
]


@pytest.fixture
def name(http, churn):
    """A model that nobody has asked yet. An export carries the baseline."""
    return imported(http, ok(http.get(f"/models/{churn}/export")))


def imported(http, document):
    return ok(http.post("/models/import", params={"name": new_name()}, json=document), 201)["name"]


def predict_in_every_way(http, name, **options):
    """Returns the number of rows."""
    path = f"/models/{name}/predict"
    ok(http.get(path, params=CUSTOMER | {f"_{key}": value for key, value in options.items()}))
    for rows in (SOUND[:1], SOUND, SOUND * 40):  # The last is scored in a helper.
        ok(http.post(path, json={"rows": rows, **options}))
    ok(http.post(path, json={"X": [list(CUSTOMER.values())], **options}))
    http.post(path, params=options, content=as_csv(SOUND), headers=CSV).raise_for_status()
    ok(http.post(f"/v2/models/{name}/infer", json={"inputs": TENSORS, "parameters": options}))
    return 4 + 42 * len(SOUND)


def test_every_way_of_predicting_is_counted_unless_it_says_otherwise(http, name):
    predict_in_every_way(http, name, monitor=False)
    faulty = as_csv([*SOUND, SOUND[0] | {"age": "old"}])
    refused(http.post(f"/models/{name}/predict", content=faulty, headers=CSV), 422, "invalid_cell")
    points = {"inputs": TENSORS, "outputs": [{"name": "points"}]}
    assert http.post(f"/v2/models/{name}/infer", json=points).status_code == 422
    found = ok(http.get(f"/models/{name}/drift"))
    assert (found["rows"], found["status"]) == (0, "too_few_rows")
    rows = predict_in_every_way(http, name)
    found = ok(http.get(f"/models/{name}/drift", params={"days": 2}))
    assert found["rows"] == rows
    assert {item["column"] for item in found["items"]} == set(CUSTOMER)
    refused(http.get(f"/models/{name}/drift?days=91"), 422, "invalid_parameter")


def test_a_table_gets_the_report_that_scoring_it_would(server, http, name, tmp_path):
    (path := tmp_path / "rows.csv").write_text(as_csv(FAULTY))
    with Client(server.url) as client:
        found = client.drift(name, path)
        assert [item.column for item in found.items if item.status == "drifted"] == ["plan", "age"]
        assert found.status == found.score.status == "drifted"
        arrays = [[row[key] for key in CUSTOMER] for row in FAULTY]
        assert ok(http.post(f"/models/{name}/drift", json={"X": arrays})) == found.model_dump()
        assert client.drift(name, client.upload(path)) == found
        [warning] = [
            each for each in client.evaluate(name, FAULTY).warnings if each.code == "drift"
        ]
        assert warning.columns == ["plan", "age"]
        assert client.evaluate(name, SOUND).warnings == []
        assert client.drift(name).rows == 0
        client.predict(name, FAULTY)
        assert client.drift(name, days=2) == found
    assert "secret" not in found.model_dump_json()
    assert re.search(
        r"plan +drifted .* \(unseen\): 0.0% to 100.0%", server.cli("drift", name).stdout
    )


def test_a_model_with_no_baseline_says_how_to_get_one(http, churn):
    document = ok(http.get(f"/models/{churn}/export"))
    del document["model"]["drift_baseline"]
    name = imported(http, document)
    predict_in_every_way(http, name)
    path = f"/models/{name}/drift"
    for response in (http.get(path), http.post(path, json={"rows": SOUND})):
        assert "Train" in refused(response, 409, "no_baseline")
    ok(http.post(f"/models/{name}/evaluate", json={"rows": FAULTY}))


def test_counts_of_all_processes_outlast_a_lock_and_sigterm(start_server, http, churn):
    server = start_server(
        "--processes", "2", "--workers", "0", count_seconds=0.1, database_timeout_seconds=0.3
    )
    name = imported(server.http, ok(http.get(f"/models/{churn}/export")))
    ok(server.http.put(f"/models/{name}/aliases/live", json={"version": 1}))

    def predict(times):
        for _ in range(times):  # On new connections, which reach both processes.
            body, headers = {"rows": FAULTY[:10]}, {"Connection": "close"}
            ok(server.http.post(f"/models/{name}/predict", json=body, headers=headers))

    with closing(sqlite3.connect(server.data_dir / "logitd.db", timeout=30)) as holder:
        holder.execute("BEGIN IMMEDIATE")
        predict(20)
        assert ok(server.http.get(f"/models/{name}/drift"))["rows"] == 0
    labels = f'{{name="{name}",version="1"}}'
    wanted = [f"logitd_predictions_total{labels} 200.0", f"logitd_drifted{labels} 1.0"]
    until(lambda: set(wanted) <= set(server.http.get("/metrics").text.splitlines()))
    assert 'logitd_column_psi{column="plan"' in server.http.get("/metrics").text

    predict(10)
    server.stop()
    with closing(sqlite3.connect(server.data_dir / "logitd.db")) as database:
        assert database.execute("SELECT predictions FROM drift_states").fetchall() == [(300,)]
    assert b"secret" not in b"".join(path.read_bytes() for path in server.data_dir.glob("*.db*"))
    logged = [json.loads(line) for line in server.log().splitlines()]
    assert [line["columns"] for line in logged if "columns" in line] == [["age", "plan"]]
