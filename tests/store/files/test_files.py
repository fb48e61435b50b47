import os
import subprocess
import sys
from dataclasses import replace

from logitd.store import datasets
from logitd.store.files import verified
from logitd.tables.storage.table import open_table
from tests.support.samples import CSV, add_dataset, draft


def age(path):
    os.utime(path, (0, 0))


def test_a_dataset_keeps_its_profile_rows_and_original(store):
    with draft(store) as new:
        upload = new.original.stat().st_ino
        dataset = datasets.add(store, new)
    assert datasets.page(store, 5, None).items == [dataset] == [datasets.get(store, dataset.id)]
    assert (dataset.rows, dataset.size, dataset.filename) == (60, len(CSV), "t.csv")
    assert datasets.preview(store, dataset.id, 1)[0]["town"] == "Quillhaven"
    with verified.folder(store, dataset.id) as folder:
        assert open_table(folder).profile.columns == dataset.columns
    with store.files.scratch() as scratch:
        original = datasets.original(store, dataset.id, scratch).path
        assert original.read_text() == CSV
        assert original.stat().st_ino == upload, "it was copied"


def test_a_dataset_read_again_outlives_the_first(open_store):
    store = open_store()
    first = add_dataset(store)
    with draft(store) as new:
        source = datasets.original(store, first, new.table.parent).path
        second = datasets.add(store, replace(new, original=source))
        assert source.exists()
    datasets.delete(store, first)
    with store.files.scratch() as scratch:
        assert datasets.original(store, second.id, scratch).path.read_text() == CSV


def test_scratch_is_swept_once_its_process_is_killed_and_not_before(open_store):
    store = open_store()
    script = (
        "from logitd.settings import Settings; from logitd.store.files.files import Files\n"
        "with Files(Settings(), str).scratch() as folder: print(folder, flush=True); input()"
    )
    environment = os.environ | {"LOGITD_DATA_DIR": str(store.settings.data_dir)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], env=environment, **pipes) as holder:
        age(holder.stdout.readline().strip())
        store.files.remove_abandoned_scratch()
        assert len(list(store.files.temporary.iterdir())) == 1
        holder.kill()
    store.files.remove_abandoned_scratch()
    assert list(store.files.temporary.iterdir()) == []


def test_the_store_may_be_another_folder(open_store, tmp_path):
    store = open_store(store_url=(tmp_path / "far away").as_uri())
    add_dataset(store)
    assert len(list((tmp_path / "far away").rglob("original"))) == 1
