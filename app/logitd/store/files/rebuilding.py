"""Making a dataset's files whole again from its original. It reads a file, so it runs in a child.

The reader's rules change between versions. What it makes today is used only where it is shown to
be the table that was stored: by the checksums or, for a dataset without any, by the profile.
"""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from logitd.core.arrays import Floats
from logitd.errors import Refusal
from logitd.schemas.datasets import ColumnProfile, Profile, ReadOptions
from logitd.schemas.limits import Limits
from logitd.store.files.checksums import (
    ORIGINAL_FILE,
    Checksums,
    checksums_of,
    damaged,
    read_checksums,
    write_checksums,
)
from logitd.tables.storage.table import (
    INDEX_FILE,
    PREVIEW_FILE,
    Table,
    open_table,
    write_index,
)

_SUMMARY = {"type", "missing", "distinct", "min", "max", "levels"}


@dataclass(frozen=True)
class Record:
    """What the database says of a dataset."""

    id: str
    filename: str | None
    size: int
    options: ReadOptions
    profile: Profile


def rebuild(record: Record, folder: Path, target: Path, limits: Limits) -> list[Path]:
    """The files in `target` that are to replace those in `folder`, any new checksums last."""
    target.mkdir()
    if (recorded := read_checksums(folder)) is None:
        return _without_checksums(record, folder, target, limits)
    if not (names := damaged(folder, recorded, recorded.keys() - {ORIGINAL_FILE})):
        return []
    if damaged(folder, recorded, [ORIGINAL_FILE]):
        raise dataset_damaged(record.id, [*names, ORIGINAL_FILE])
    _read_again(record, record.options, folder, target, limits)
    if damaged(target, recorded, names):
        raise dataset_damaged(record.id, names)
    return [target / name for name in names]


def dataset_damaged(dataset: str, names: list[str]) -> Refusal:
    shown = ", ".join(names[:3]) + (" and more" if len(names) > 3 else "")
    detail = (
        f"Dataset {dataset} has damaged or missing files that cannot be rebuilt: {shown}. "
        "Upload it again, or restore the store from a backup."
    )
    return Refusal("damaged_dataset", detail)


def _without_checksums(record: Record, folder: Path, target: Path, limits: Limits) -> list[Path]:
    original, profile = folder / ORIGINAL_FILE, record.profile
    whole = original.exists() and original.stat().st_size == record.size
    # What the reader worked out then, it need not guess again.
    found = profile.source.model_dump(include={"encoding", "delimiter", "header_row", "sheet"})
    options = record.options.model_copy(update=found)
    fresh = _read_again(record, options, folder, target, limits) if whole else None
    stored = _well_formed(folder, profile)
    alike = _read_alike(profile, fresh.profile) if fresh else set()
    differing = _differing(stored, fresh)
    if stored and fresh:
        alike -= {name for name in differing & alike if _is_new_rule(stored, fresh, name)}
    checksums: Checksums = checksums_of([original] if whole else [])
    # Where the original is read otherwise today, or not at all, the stored cells must stand.
    if stored and not differing & alike and _ranges_hold(stored):
        paths = [folder / INDEX_FILE, folder / PREVIEW_FILE, *(part.path for part in stored.parts)]
        return [write_checksums(target, checksums | checksums_of(paths))]
    if fresh is None or not (differing if stored else _names(profile)) <= alike:
        raise dataset_damaged(record.id, ["its parts"])
    write_index(Table(target, profile, fresh.parts))
    paths = list(target.iterdir())
    return [*paths, write_checksums(target, checksums | checksums_of(paths))]


def _read_again(
    record: Record, options: ReadOptions, folder: Path, target: Path, limits: Limits
) -> Table | None:
    from logitd.tables.reading import read_table  # Only children need the reader.

    with suppress(Refusal):
        return read_table(folder / ORIGINAL_FILE, target, options, limits, record.filename)
    return None


def _well_formed(folder: Path, profile: Profile) -> Table | None:
    """The stored table, if its files can be read and have the shape that was recorded."""
    names = [column.name for column in profile.columns]
    with suppress(OSError, ValueError, KeyError, pa.ArrowException):
        table = open_table(folder)
        with pa.memory_map(str(folder / PREVIEW_FILE)) as preview:
            pa.ipc.open_file(preview).read_all().validate(full=True)
        for part in table.parts:
            part.read(names).validate(full=True)
        rows = [part.read(names[:1]).num_rows for part in table.parts]
        counted = rows == [part.rows for part in table.parts] and sum(rows) == profile.rows
        return table if counted and table.profile == profile else None
    return None


def _names(profile: Profile) -> set[str]:
    return {column.name for column in profile.columns}


def _same_shape(first: Profile, second: Profile) -> bool:
    return first.rows == second.rows and _names(first) == _names(second)


def _read_alike(then: Profile, now: Profile) -> set[str]:
    """The columns for which the original still gives what was recorded at the upload."""
    if not _same_shape(then, now):
        return set()
    summaries = {column.name: column.model_dump(include=_SUMMARY) for column in now.columns}
    return {c.name for c in then.columns if c.model_dump(include=_SUMMARY) == summaries[c.name]}


def _differing(stored: Table | None, fresh: Table | None) -> set[str]:
    if stored is None:
        return set()
    names = _names(stored.profile)
    if fresh is None or not _same_shape(stored.profile, fresh.profile):
        return names
    return {name for name in names if not _cells(stored, name).equals(_cells(fresh, name))}


def _arrays(table: Table, name: str) -> list[pa.Array]:
    return [part.read([name]).column(0) for part in table.parts]


def _cells(table: Table, name: str) -> pa.ChunkedArray:
    """As text, so that it does not matter where parts end or how they are coded."""
    return pa.chunked_array([array.cast(pa.string()) for array in _arrays(table, name)])


def _numbers(table: Table, name: str) -> Floats | None:
    """None for a column that is stored as text."""
    arrays = _arrays(table, name)
    if any(array.type != pa.float64() for array in arrays):
        return None
    return np.concatenate([array.to_numpy(zero_copy_only=False) for array in arrays])


def _is_new_rule(stored: Table, fresh: Table, name: str) -> bool:
    """Damage neither turns numbers into text nor rounds them, as to single precision."""
    then, now = _numbers(stored, name), _numbers(fresh, name)
    if then is None or now is None:
        return (then is None) != (now is None)
    return np.allclose(then, now, rtol=1e-6, atol=0, equal_nan=True)


def _ranges_hold(table: Table) -> bool:
    return all(_range_holds(table, column) for column in table.profile.columns)


def _range_holds(table: Table, column: ColumnProfile) -> bool:
    if not isinstance(column.min, float) or (values := _numbers(table, column.name)) is None:
        return True
    present = values[~np.isnan(values)]
    found = present.min(initial=np.inf), present.max(initial=-np.inf), len(values) - len(present)
    return found == (column.min, column.max, column.missing)
