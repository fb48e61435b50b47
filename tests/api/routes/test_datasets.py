import pytest

from tests.api.tables import ENDLESS, PENGUINS, WAIT, as_csv, customers, ok, refused


def test_a_dataset_from_upload_to_deletion(http, server):
    response = http.post("/datasets", files={"file": ("../../birds.csv", PENGUINS.read_bytes())})
    dataset, location = ok(response, 201), response.headers["Location"]
    assert (dataset["rows"], dataset["filename"]) == (344, "birds.csv")
    columns = {column["name"]: (column["type"], column["missing"]) for column in dataset["columns"]}
    assert (columns["island"], columns["body_mass_g"]) == (("categorical", 0), ("numeric", 2))
    assert ok(http.get(location)) == dataset
    rows = ok(http.get(f"{location}/rows", params={"limit": 2}))["items"]
    assert [row["species"] for row in rows] == ["Adelie", "Adelie"]
    assert list(server.data_dir.rglob(dataset["id"]))

    ok(http.delete(location), 204)
    assert not list(server.data_dir.rglob(dataset["id"]))
    for response in (http.get(location), http.get(f"{location}/rows"), http.delete(location)):
        refused(response, 404, "not_found")


@pytest.mark.parametrize("count", [3, 600_000])
def test_spread_rows_come_from_all_over_a_sorted_table(http, count):
    lines = (f"{at},{'late' if at >= count / 2 else 'early'}\n" for at in range(count))
    dataset = ok(http.post("/datasets", content="at,half\n" + "".join(lines)), 201)["id"]
    query = {"limit": 100, "spread": True}
    rows = ok(http.get(f"/datasets/{dataset}/rows", params=query))["items"]
    places = [row["at"] for row in rows]
    assert places == sorted(set(places))
    assert len(rows) == min(count, 100)
    assert [row["half"] == "late" for row in rows] == [at >= count / 2 for at in places]
    assert places[0] < count / 50 < count * 0.98 - 1 < places[-1]


def test_overrides_come_in_the_query_of_a_raw_body(http):
    query = {"delimiter": "|", "na_values": ["gone", "lost"], "filename": "a.txt"}
    dataset = ok(http.post("/datasets", content="a|b\n1|gone\n2|lost\n3|4\n", params=query), 201)
    assert [column["missing"] for column in dataset["columns"]] == [0, 2]
    assert dataset["filename"] == "a.txt"


def test_a_stored_file_is_read_again_with_only_the_options_now_given(http):
    query = {"na_values": "gone", "filename": "a.csv"}
    first = ok(http.post("/datasets", content="a,b\n1,gone\n2,lost\n3,lost\n", params=query), 201)
    again = ok(http.post("/datasets", json={"dataset": first["id"], "skip_rows": [-1]}), 201)
    assert (first["options"], again["options"]) == ({"na_values": ["gone"]}, {"skip_rows": [-1]})
    assert (again["filename"], again["rows"], again["columns"][1]["missing"]) == ("a.csv", 2, 0)
    assert ok(http.get(f"/datasets/{first['id']}")) == first


def test_an_unreadable_or_absent_file_is_refused(http):
    refused(http.post("/datasets", content='a,b\n1,"open\n2,3\n'), 422, "unreadable_file")
    assert "file=@" in refused(http.post("/datasets"), 422, "invalid_parameter")
    misnamed = http.post("/datasets", files={"data": b"a\n1\n"})
    assert "`file`" in refused(misnamed, 422, "unknown_parameter")
    two = [("file", b"a\n1\n"), ("file", b"a\n2\n")]
    refused(http.post("/datasets", files=two), 422, "invalid_parameter")


def test_pages_run_from_the_newest(http):
    made = [ok(http.post("/datasets", json={"rows": [{"a": n}]}), 201)["id"] for n in range(3)]
    first = ok(http.get("/datasets", params={"limit": 2}))
    second = ok(http.get("/datasets", params={"limit": 1, "cursor": first["next"]}))
    assert [item["id"] for item in first["items"] + second["items"]] == made[::-1]
    assert "`limit`" in refused(http.get("/datasets?limit=0"), 422, "invalid_parameter")
    refused(http.get("/datasets?cursor=nonsense"), 422, "invalid_parameter")


def test_a_dataset_in_use_stays(http):
    dataset = ok(http.post("/datasets", content=as_csv(customers())), 201)["id"]
    job = ok(http.post("/train", json={"dataset": dataset, "target": "left", **ENDLESS}), 202)
    in_use = http.delete(f"/datasets/{dataset}")
    ok(http.post(f"/jobs/{job['id']}/cancel"))
    assert job["id"] in refused(in_use, 409, "in_use")
    ok(http.delete(f"/datasets/{dataset}"), 204)


def test_a_model_scores_files_by_the_code_page_that_it_was_trained_on(http):
    towns = {"Łódź": 1, "Gdańsk": 0}
    rows = [{"town": town, "y": y} for town, y in towns.items()] * 10
    files, fields = {"file": as_csv(rows).encode("cp1250")}, {"target": "y", "encoding": "cp1250"}
    job = ok(http.post("/train", files=files, data=fields, headers=WAIT))
    for encoding in ("cp1250", "utf-8", "utf-16"):
        files = {"file": as_csv(rows).encode(encoding)}
        scored = http.post("/predict", files=files, data={"model": job["model"]})
        assert [line.strip('"')[0] for line in scored.text.splitlines()[1:]] == ["1", "0"] * 10


def test_a_files_warnings_reach_its_model_and_skip_rows_its_answers(http):
    rows = [row | {"plan": row["plan"] + "é"} for row in customers(60)]
    files = {"file": as_csv(rows).encode("cp1252") + b"Source: our own survey\n"}
    dataset = ok(http.post("/datasets", files=files, data={"skip_rows": "2"}), 201)
    assert (dataset["rows"], dataset["source"]["skipped_rows"]) == (59, 2)
    assert [each["code"] for each in dataset["warnings"]] == ["encoding_guessed", "rows_skipped"]
    fields = {"dataset": dataset["id"], "target": "left"}
    job = ok(http.post("/train", json=fields, headers=WAIT))
    model = ok(http.get(f"/models/{job['model']}"))
    assert model["warnings"][:2] == dataset["warnings"]

    fields = {"model": model["id"], "skip_rows": "[2, -2]"}
    lines = http.post("/predict", files=files, data=fields).text.splitlines()[1:]
    assert [at for at, line in enumerate(lines) if "empty_row" in line] == [0, 59, 60]
