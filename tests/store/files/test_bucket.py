"""Machines that share a database and a bucket, each with a cache of its own."""

import shutil
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from logitd.store import datasets
from logitd.store.files import verified
from logitd.store.files.bucket import Bucket
from logitd.tables.storage.table import open_table
from tests.support.s3 import BUCKET, READER
from tests.support.samples import CSV, add_dataset, refused, stored_files, together
from tests.support.servers import Program
from tests.support.waiting import until


@pytest.fixture
def machine(open_store, tmp_path, s3_environment):
    shared = {
        "database_url": f"sqlite:///{tmp_path}/shared.db",
        "store_url": f"s3://{BUCKET}/{tmp_path.name}",
    }
    return lambda name, **settings: open_store(data_dir=tmp_path / name, **shared | settings)


@contextmanager
def answering(status, code):
    """For what SeaweedFS never says. Gives the URL, and a list of what was asked for."""
    asked, body = [], f"<Error><Code>{code}</Code></Error>".encode()

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            asked.append(self.path)
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_PUT = answer

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as endpoint:
        threading.Thread(target=endpoint.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{endpoint.server_port}", asked
        finally:
            endpoint.shutdown()


def cached(store):
    return {path.parent.name for path in stored_files(store)}


def test_one_machine_reads_and_deletes_what_another_stored(machine, s3, tmp_path):
    api, worker = machine("api"), machine("worker")
    api.files.check()
    dataset = add_dataset(api)
    assert datasets.preview(worker, dataset, 1)[0]["town"] == "Quillhaven"
    with worker.files.scratch() as scratch:
        assert datasets.original(worker, dataset, scratch).path.read_text() == CSV
    with verified.folder(worker, dataset) as folder:
        assert open_table(folder).parts[0].read(["x"]).num_rows == 60
        assert not (folder / datasets.ORIGINAL_FILE).exists()

    datasets.delete(api, dataset)
    assert (s3.objects(tmp_path.name), cached(api), cached(worker)) == ([], set(), {dataset})
    kept = add_dataset(api)
    datasets.sweep(worker)
    assert cached(worker) == set()
    assert {path.split("/")[-2] for path in s3.objects(tmp_path.name)} == {kept}


def test_a_full_cache_drops_what_no_job_is_using(machine):
    store = machine("worker", dataset_cache_size=1)
    first, second = add_dataset(store), add_dataset(store)
    assert cached(store) == {second}
    with verified.folder(store, first):
        third = add_dataset(store)
        assert cached(store) == {first, third}
    datasets.sweep(store)
    assert cached(store) == set()


def test_the_cache_may_be_removed_at_any_time(machine):
    store = machine("worker")
    dataset = add_dataset(store)
    shutil.rmtree(store.settings.data_dir / "cache")
    with verified.folder(store, dataset) as folder:
        assert open_table(folder).profile.rows == 60


def test_a_silent_bucket_is_unavailable_until_it_answers(machine, s3_environment, tmp_path):
    store = machine("api", store_timeout_seconds=2)
    dataset = add_dataset(store)
    (large := tmp_path / "large").write_bytes(bytes(12 * 2**20))  # It goes in several requests.
    with s3_environment.proxy.stalled():
        assert (
            together(
                lambda: add_dataset(store),
                lambda: datasets.preview(store, dataset, 1),
                lambda: Bucket(f"s3://{BUCKET}/{tmp_path.name}", 2).upload("any", [large]),
            )
            == ["unavailable"] * 3
        )
    assert [each.id for each in datasets.page(store, 9, None).items] == [dataset]
    until(lambda: together(lambda: datasets.preview(store, dataset, 1)) != ["unavailable"])


@pytest.mark.parametrize(
    ("status", "code", "ours", "remedy"),
    [
        (503, "SlowDown", "unavailable", "Retry"),
        (301, "PermanentRedirect", "misconfigured", "AWS_REGION"),
        (404, "NoSuchBucket", "misconfigured", "Make the bucket"),
    ],
)
def test_a_refused_upload_has_its_cause_and_stores_no_row(
    machine, monkeypatch, caplog, status, code, ours, remedy
):
    with answering(status, code) as (url, _):
        monkeypatch.setenv("AWS_ENDPOINT_URL", url)
        store = machine("api")
        with refused(ours) as caught:
            add_dataset(store)
    assert remedy in caught.value.detail
    assert code in [vars(record).get("code") for record in caplog.records]
    assert datasets.page(store, 1, None).items == stored_files(store) == []


def test_a_download_with_a_wrong_secret_is_no_outage(machine, monkeypatch):
    dataset = add_dataset(machine("api"))
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    with refused("misconfigured") as caught, verified.folder(machine("worker"), dataset):
        pass
    assert "403 SignatureDoesNotMatch" in caught.value.detail


def test_an_absent_bucket_or_a_bad_endpoint_fails_the_check(machine, monkeypatch):
    with refused("misconfigured") as caught:
        machine("api", store_url="s3://absent/prefix").files.check()
    assert "404 NoSuchBucket" in caught.value.detail
    monkeypatch.delenv("AWS_ALLOW_HTTP")
    with refused("misconfigured") as caught:
        machine("api").files.check()
    assert "AWS_ALLOW_HTTP" in caught.value.detail


def test_a_key_that_may_not_write_ends_the_start_in_one_line(s3, tmp_path):
    program = Program(tmp_path, store_url=f"s3://{BUCKET}/{tmp_path.name}")
    program.env |= s3.env | {"AWS_ACCESS_KEY_ID": READER}
    done = program.cli("serve", "--port", 0, "--workers", 0, "--processes", 2)
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1), done.stderr
    assert "403 AccessDenied" in done.stderr
    assert "s3:PutObject" in done.stderr


def test_requests_go_through_aws_proxy_url(machine, s3_environment, monkeypatch):
    with answering(403, "Proxied") as (url, asked):
        monkeypatch.setenv("AWS_PROXY_URL", url)
        with refused("misconfigured"):
            machine("api").files.check()
    assert asked[0].startswith(s3_environment.env["AWS_ENDPOINT_URL"])
