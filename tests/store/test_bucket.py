"""Machines that share a database and a bucket, each with a cache of its own."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from obstore.store import MemoryStore, S3Store

from logitd.store import datasets
from logitd.tables.storage.table import open_table
from tests.support.samples import CSV, add_dataset, refused, stored_files
from tests.support.waiting import free_port


@pytest.fixture
def machine(open_store, tmp_path, monkeypatch):
    # Without keys, the client would go and ask a cloud's metadata service for some.
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "test")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "test")
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("AWS_ALLOW_HTTP", "true")
    shared = {"database_url": f"sqlite:///{tmp_path}/shared.db", "store_url": "s3://tables/prefix"}
    return lambda name, **settings: open_store(data_dir=tmp_path / name, **shared, **settings)


@pytest.fixture
def bucket(monkeypatch):
    objects = MemoryStore()
    monkeypatch.setattr(S3Store, "from_url", lambda *_, **__: objects)
    return objects


def cached(store):
    return {path.parent.name for path in stored_files(store)}


def test_one_machine_reads_and_deletes_what_another_stored(machine, bucket):
    api, worker = machine("api"), machine("worker")
    dataset = add_dataset(api)
    assert datasets.preview(worker, dataset, 1)[0]["town"] == "Quillhaven"
    with worker.files.scratch() as scratch:
        assert datasets.original(worker, dataset, scratch).path.read_text() == CSV
    with datasets.table_folder(worker, dataset) as folder:
        assert open_table(folder).parts[0].read(["x"]).num_rows == 60
        assert not (folder / datasets.ORIGINAL_FILE).exists()

    datasets.delete(api, dataset)
    assert (bucket.list().collect(), cached(api), cached(worker)) == ([], set(), {dataset})
    kept = add_dataset(api)
    datasets.sweep(worker)
    assert cached(worker) == set()
    assert {item["path"].partition("/")[0] for item in bucket.list().collect()} == {kept}


def test_a_full_cache_drops_what_no_job_is_using(machine, bucket):
    store = machine("worker", dataset_cache_size=1)
    first, second = add_dataset(store), add_dataset(store)
    assert cached(store) == {second}
    with datasets.table_folder(store, first):
        third = add_dataset(store)
        assert cached(store) == {first, third}


def test_a_failing_bucket_is_unavailable_and_stores_no_row(machine, monkeypatch):
    asked = []

    class Failing(BaseHTTPRequestHandler):
        def do_PUT(self):
            asked.append(self.path)
            self.send_error(503)

    with ThreadingHTTPServer(("127.0.0.1", 0), Failing) as endpoint:
        threading.Thread(target=endpoint.serve_forever, daemon=True).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{endpoint.server_port}")
        store = machine("api")
        with refused("unavailable"):
            add_dataset(store)
        endpoint.shutdown()
    assert asked[0].startswith("/tables/prefix/datasets-")
    assert datasets.page(store, 1, None).items == stored_files(store) == []
