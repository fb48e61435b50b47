"""Rows from all over a dataset, for when its first rows would mislead, as in a sorted table."""

from typing import Any

from logitd.core.arrays import stratified_rows
from logitd.store import datasets, verified
from logitd.store.files.files import refusing_deleted
from logitd.store.store import Store
from logitd.tables.storage.table import INDEX_FILE, open_table, stored_rows

# With a bucket, each part is a download.
MOST_PARTS = 8
MOST_CELLS = 500_000


def spread(store: Store, dataset: str, limit: int) -> list[dict[str, Any]]:
    with store.db.read() as connection:
        datasets.find(connection, dataset)
    with store.files.scratch() as scratch:
        index = verified.files(store, dataset, [INDEX_FILE], scratch) / INDEX_FILE
        with refusing_deleted(index):
            table = open_table(index.parent)
            parts = [table.parts[at] for at in _evenly(len(table.parts), MOST_PARTS)]
            most = min(limit, MOST_CELLS // len(table.profile.columns) + 1)
            wanted, rows = _evenly(sum(part.rows for part in parts), most), []
            verified.files(store, dataset, [part.name for part in parts], scratch)
            for part in parts:
                rows += stored_rows(part.path, [at for at in wanted if 0 <= at < part.rows])
                wanted = [at - part.rows for at in wanted]
            return rows


def _evenly(count: int, most: int) -> list[int]:
    places: list[int] = stratified_rows(count, min(count, most), seed=0)[0].tolist()
    return places
