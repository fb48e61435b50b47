"""Damaged files are rebuilt as the table that was stored, or refused by name."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from logitd.store import datasets
from logitd.store.files import rebuilding, verified
from logitd.store.files.checksums import CHECKSUMS_FILE, ORIGINAL_FILE
from logitd.tables.storage.table import INDEX_FILE, PREVIEW_FILE, open_table
from tests.support.s3 import BUCKET
from tests.support.samples import add_dataset, refused, stored_files

PART = "part-00000.arrow"
RELEASED = Path(__file__).parents[2] / "stored" / "v2" / "data"
TABLE = "x,town,y\n" + "".join(
    f"{(n * 37 % 1999 - 999) / 8},{'ABC'[n % 3] if n % 7 else ''},{int(n * 37 % 1999 > n % 1700)}\n"
    for n in range(3000)
)


def zero(path):
    """Bytes among the cells, so that the file still opens."""
    content = bytearray(path.read_bytes())
    start, size = len(content) // 5, len(content) // 20
    content[start : start + size] = bytes(size)
    path.write_bytes(content)


def cut(path):
    path.write_bytes(path.read_bytes()[:-20])


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def cells(store, dataset):
    with verified.folder(store, dataset) as folder:
        table = open_table(folder)
        names = [column.name for column in table.profile.columns]
        return str([row for part in table.parts for row in part.read(names).to_pylist()])


@pytest.fixture
def store(open_store):
    return open_store()


@pytest.fixture
def folder(store):
    return Path(store.files.url(add_dataset(store, TABLE)))


@pytest.fixture
def released(tmp_path, open_store):
    """A store and the folder of its dataset, from before there were checksums."""
    (folder,) = shutil.copytree(RELEASED, tmp_path / "old").glob("store/*/ds_*")
    return open_store(data_dir=tmp_path / "old"), folder


@pytest.mark.parametrize("damage", [zero, cut, Path.unlink])
@pytest.mark.parametrize("name", [PART, INDEX_FILE, PREVIEW_FILE, CHECKSUMS_FILE])
def test_a_file_is_rebuilt_byte_for_byte(store, folder, name, damage):
    before = contents(folder)
    damage(folder / name)
    cells(store, folder.name)
    assert contents(folder) == before


def test_rows_are_checked_too(store, folder):
    for name, read in [(PREVIEW_FILE, datasets.preview), (PART, datasets.spread)]:
        before = read(store, folder.name, 3000)
        zero(folder / name)
        assert read(store, folder.name, 3000) == before


def test_a_damaged_original_is_refused_where_it_is_needed(store, folder):
    zero(folder / ORIGINAL_FILE)
    cells(store, folder.name)
    with store.files.scratch() as scratch, refused("damaged_dataset"):
        datasets.original(store, folder.name, scratch)
    zero(folder / PART)
    with refused("damaged_dataset") as caught:
        cells(store, folder.name)
    assert folder.name in caught.value.detail
    assert f"{PART}, {ORIGINAL_FILE}" in caught.value.detail


@pytest.fixture
def other_rules(monkeypatch):
    """As a later reader might, this one takes the first column's first value for missing."""
    read_again = rebuilding._read_again

    def read(record, options, folder, *rest):
        cell = (folder / ORIGINAL_FILE).read_text().splitlines()[1].split(",")[0]
        return read_again(record, options.model_copy(update={"na_values": [cell]}), folder, *rest)

    monkeypatch.setattr(rebuilding, "_read_again", read)


def test_another_table_never_takes_the_place_of_a_damaged_one(store, folder, other_rules):
    zero(folder / PART)
    with refused("damaged_dataset"):
        cells(store, folder.name)


def test_a_released_dataset_gains_checksums_and_nothing_else(released):
    store, folder = released
    before = contents(folder)
    cells(store, folder.name)
    after = contents(folder)
    assert after.pop(CHECKSUMS_FILE)
    assert after == before


@pytest.mark.parametrize("damage", [zero, cut, Path.unlink])
def test_a_released_dataset_that_was_damaged_is_rebuilt(released, damage):
    store, folder = released
    before = cells(store, folder.name), open_table(folder).profile
    (folder / CHECKSUMS_FILE).unlink()
    damage(folder / PART)
    assert (cells(store, folder.name), open_table(folder).profile) == before


def test_without_checksums_zeros_that_fit_the_profile_are_found(store, folder):
    before = cells(store, folder.name)
    (folder / CHECKSUMS_FILE).unlink()
    zero(folder / PART)
    assert cells(store, folder.name) == before


def test_a_released_dataset_keeps_its_cells_under_other_rules(released, other_rules):
    store, folder = released
    before = (folder / PART).read_bytes()
    cells(store, folder.name)
    assert (folder / PART).read_bytes() == before
    (folder / CHECKSUMS_FILE).unlink()
    cut(folder / PART)
    with refused("damaged_dataset"):
        cells(store, folder.name)


def test_a_cache_and_a_bucket_are_both_mended(open_store, s3_environment, tmp_path):
    store = open_store(store_url=f"s3://{BUCKET}/{tmp_path.name}")
    dataset, bucket = add_dataset(store, TABLE), s3_environment.client()
    before = cells(store, dataset)
    (part,) = (path for path in stored_files(store) if path.name == PART)
    (key,) = (key for key in s3_environment.objects(tmp_path.name) if key.endswith(PART))
    sound = part.read_bytes()
    zero(part)
    assert cells(store, dataset) == before
    for damage in (lambda: bucket.put(key, sound[:-9]), lambda: bucket.delete(key)):
        damage()
        store.files.uncache(dataset)
        assert cells(store, dataset) == before
        assert bucket.get(key).bytes() == sound

    def deleted_meanwhile(function, *args):
        mended = function(*args)
        datasets.delete(store, dataset)
        return mended

    bucket.delete(key)
    store.in_child = deleted_meanwhile
    with refused("not_found"):
        verified.repair(store, dataset)
    assert s3_environment.objects(tmp_path.name) == []


def test_a_damaged_dataset_trains_the_same_model(server):
    first = server.train(TABLE, target="y", validation="none")
    zero(next(server.data_dir.glob(f"store/*/{first['dataset']}/{PART}")))
    request = {"dataset": first["dataset"], "target": "y", "validation": "none"}
    job = server.http.post("/train", json=request, headers={"Prefer": "wait=100"}).json()
    then, now = (
        server.http.get(f"/models/{id}/coefficients") for id in (first["id"], job["model"])
    )
    assert now.json()["items"] == then.json()["items"]
    assert "rebuilt damaged files" in server.log()


def test_requests_together_read_the_original_of_a_released_dataset_once(released, monkeypatch):
    (store, folder), reads, read_again = released, [], rebuilding._read_again
    monkeypatch.setattr(rebuilding, "_read_again", lambda *a: reads.append(a) or read_again(*a))
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda _: datasets.preview(store, folder.name, 3), range(6)))
    assert (len(reads), [len(rows) for rows in answers]) == (1, [3] * 6)
