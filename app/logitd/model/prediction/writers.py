"""Batches of answers into a CSV or Parquet file."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any, Literal

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv, parquet

Format = Literal["csv", "parquet"]

# A spreadsheet runs a cell that starts so, even between quotes. A signed number is harmless.
_FORMULA = r"^([\t\r]|\s*[=+\-@＝＋－＠])"
_NUMBER = r"^ *[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)? *$"


@dataclass(frozen=True)
class Writer:
    prepare: Callable[[pa.RecordBatch, bool], Any]
    """The work that any thread can do, for a batch and whether it is the first."""
    write: Callable[[Iterator[Any], pa.NativeFile], None]


def _csv_text(batch: pa.RecordBatch, first: bool) -> pa.Buffer:
    names = _defused(pa.array(batch.schema.names)).to_pylist()
    columns = [_defused(c) if pa.types.is_string(c.type) else c for c in batch.columns]
    text = pa.BufferOutputStream()
    csv.write_csv(pa.record_batch(columns, names), text, csv.WriteOptions(include_header=first))
    return text.getvalue()


def _defused(cells: pa.Array) -> pa.Array:
    """The cells, with an apostrophe before any that a spreadsheet would take for a formula."""
    risky = pc.match_substring_regex(cells, _FORMULA)
    if not pc.any(risky).as_py():
        return cells
    risky = pc.and_not(risky, pc.match_substring_regex(cells, _NUMBER))
    return pc.if_else(risky, pc.binary_join_element_wise("'", cells, ""), cells)


def _write_parquet(batches: Iterator[pa.RecordBatch], file: pa.NativeFile) -> None:
    first = next(batches)
    with parquet.ParquetWriter(file, first.schema, use_dictionary=["label", "warnings"]) as writer:
        for batch in chain([first], batches):
            writer.write_batch(batch)


WRITERS: dict[Format, Writer] = {
    "csv": Writer(_csv_text, lambda texts, file: file.writelines(texts)),
    "parquet": Writer(lambda batch, _first: batch, _write_parquet),
}
