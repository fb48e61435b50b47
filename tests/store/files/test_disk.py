"""A data folder that is locked, damaged, cleaned or limited."""

import resource
import shutil
import sqlite3
from contextlib import closing, suppress

import psutil
import pytest

from logitd.store import keys, models
from logitd.store.database.backend import Unusable
from tests.support.samples import CSV, packed, refused, submit, together
from tests.support.waiting import until


def test_a_locked_sqlite_refuses_writes_and_still_reads(open_store):
    store = open_store(database_timeout_seconds=0.2)
    with closing(sqlite3.connect(store.settings.data_dir / "logitd.db")) as holder:
        holder.execute("BEGIN IMMEDIATE")
        assert together(*[lambda: keys.create(store, "train")] * 5) == ["unavailable"] * 5
        assert keys.every(store) == []
    keys.create(store, "train")


@pytest.mark.parametrize("damage", ["header", "pages", "end"])
def test_a_damaged_sqlite_is_named_at_the_start(open_store, damage):
    with closing(open_store()) as store:
        submit(store)
        models.add(store, packed(), "churn")
    path = store.settings.data_dir / "logitd.db"
    content = path.read_bytes()
    start = {"header": 0, "pages": len(content) - 3 * 4096, "end": len(content) // 2}[damage]
    rest = b"" if damage == "end" else bytes(8192) + content[start + 8192 :]
    path.write_bytes(content[:start] + rest)
    with pytest.raises(Unusable, match=r"logitd\.db is damaged"):
        open_store().db.check()


def test_work_whose_scratch_folder_vanishes_may_be_tried_again(open_store):
    store = open_store()
    with refused("unavailable"), store.files.scratch() as folder:
        shutil.rmtree(store.files.temporary)
        (folder / "upload").write_text(CSV)


def test_a_server_outlasts_a_cleaner_and_a_limit_on_file_sizes(start_server, tmp_path):
    server = start_server()
    http, scratch = server.http, server.data_dir / "store" / "logitd-scratch"
    shutil.rmtree(scratch)
    server.train(CSV, target="y", validation="none")

    def cleaned_midway():
        yield CSV.encode()
        until(lambda: list(scratch.iterdir()))
        shutil.rmtree(scratch)
        yield b"1,Ostrava,0\n"

    until(lambda: not list(scratch.iterdir()))
    assert http.post("/datasets", content=cleaned_midway()).status_code == 503

    for process in [psutil.Process(server.pid), *server.descendants()]:
        with suppress(psutil.NoSuchProcess):
            process.rlimit(resource.RLIMIT_FSIZE, (2**21, 2**21))
    # The first is too large itself, and the second once each digit takes eight bytes.
    for rows in (600_000, 200_000):
        answer = http.post("/datasets", content="x,y\n" + "1,0\n" * rows)
        assert (answer.status_code, answer.json()["code"]) == (507, "storage_full")
    assert http.post("/datasets", content=CSV).status_code == 201
    assert '"exception"' not in server.log()
    assert "2 datasets" in server.cli("backup", tmp_path / "backup").stdout
