"""Scoring a file of any size: a few batches are in memory at a time, and rows keep their order."""

from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from logitd.core.threads import thread_count
from logitd.errors import Refusal
from logitd.model.columns.frame import ColumnSpec, Frame
from logitd.model.columns.reading import read_frame
from logitd.model.drift.tally import Tally
from logitd.model.model import Model
from logitd.model.prediction.answers import Answers, answer
from logitd.model.prediction.notices import require_features, warned_rows, warning_texts
from logitd.model.prediction.writers import WRITERS, Format
from logitd.schemas.base import suggestion
from logitd.schemas.bodies import ScoreSummary, WarningCount
from logitd.schemas.datasets import ReadOptions
from logitd.schemas.limits import Limits
from logitd.schemas.predictions import PredictOptions
from logitd.tables.cells.cells import listed, quoted, scalar_text
from logitd.tables.cells.columns import distinct
from logitd.tables.formats.header import column_names
from logitd.tables.formats.json import TARGET
from logitd.tables.pieces import in_order
from logitd.tables.profiling.scored_files import file_cell_formats
from logitd.tables.reading import stream_batches
from logitd.tables.rows.body import filled_rows
from logitd.tables.storage.table import unknown_column

# More threads would hold more batches in memory.
MAX_THREADS = 3
# With many classes, the answers to a batch are far larger than the batch.
PIECE_NUMBERS = 2**20
# Each thread's allocator holds on to several times what its piece needs.
PIECE_ROWS = 2**14
WARNINGS_SUMMED = 10

_Rows = tuple[pa.RecordBatch, list[ColumnSpec], int]
"""Some rows of a file, how its columns are read, and the number of rows before them."""


def score_file(
    model: Model,
    source: Path,
    target: Path,
    *,
    format: Format,
    read: ReadOptions,
    options: PredictOptions,
    keep: Sequence[str],
    limits: Limits,
    keep_others: bool = False,
    tally: Tally | None = None,
) -> ScoreSummary:
    """Write one row to `target` for each row of `source`."""
    writer, keep = WRITERS[format], list(dict.fromkeys(keep))
    numbers_a_row = len(model.classes) + options.by_feature * len(model.specs)
    summary = ScoreSummary(rows=0, warned_rows=0, warnings=[])
    warnings = Counter[tuple[str, str | None]]()

    def with_kept(batch: pa.RecordBatch) -> pa.RecordBatch:
        present = set(batch.schema.names)
        for name in keep:
            if name not in present:
                raise unknown_column(name, batch.schema.names)
        return batch

    def tasks(batches: Iterable[_Rows]) -> Iterator[Callable[[], Any]]:
        for index, (batch, specs, first_row) in enumerate(_pieces(batches, numbers_a_row)):
            if index == 0 and keep_others:
                taken = {*keep, *(spec.name for spec in specs)}
                keep.extend(name for name in batch.schema.names if name not in taken)
            summary.rows += batch.num_rows
            yield partial(score, batch, specs, first_row, index == 0)

    def score(batch: pa.RecordBatch, specs: list[ColumnSpec], first_row: int, first: bool) -> Any:
        frame = read_frame(batch, specs, first_row)
        answers = answer(model, frame, options, first_row)
        if tally and options.monitor:
            tally.add_frame(frame, answers.labels, answers.probabilities)
        empty = np.ones(batch.num_rows, bool)
        empty[filled_rows(batch)] = False
        columns = _answer_columns(model, answers) | {"warnings": warning_texts(answers, empty)}
        kept = {_free_name(name, columns, keep): _as_text(batch.column(name)) for name in keep}
        counts = {key: int(flags.sum()) for key, flags in warned_rows(answers, empty).items()}
        flagged = batch.num_rows - columns["warnings"].null_count
        return writer.prepare(pa.record_batch(kept | columns), first), flagged, counts

    def summed(results: Iterable[Any]) -> Iterator[Any]:
        for prepared, flagged, counts in results:
            summary.warned_rows += flagged
            warnings.update(counts)
            yield prepared

    with (
        closing(_batches(model, source, read, limits, model.specs, with_kept)) as batches,
        closing(in_order(tasks(batches), min(thread_count(), MAX_THREADS))) as scored,
        pa.OSFile(str(target), "wb") as file,
    ):
        writer.write(summed(scored), file)
    for (code, name), rows in (+warnings).most_common(WARNINGS_SUMMED):
        summary.warnings.append(WarningCount(code=code, column=name, rows=rows))
    return summary


def count_file(model: Model, source: Path, read: ReadOptions, limits: Limits) -> Tally:
    """As scoring the file would count it."""
    tally = Tally(model)

    def count(batch: pa.RecordBatch, specs: list[ColumnSpec], first_row: int) -> None:
        frame = read_frame(batch, specs, first_row)
        tally.add_scores(frame, model.scores(frame, first_row))

    named = partial(_named, model=model)
    with closing(_batches(model, source, read, limits, model.specs, named)) as batches:
        tasks = (partial(count, *piece) for piece in _pieces(batches, len(model.classes)))
        list(in_order(tasks, min(thread_count(), MAX_THREADS)))
    return tally


def labelled_frames(
    model: Model, source: Path, read: ReadOptions, limits: Limits, arrays_of: Model | None = None
) -> Iterator[tuple[pa.RecordBatch, Frame, int]]:
    """Each batch of a file, its frame with the target and any weights, and the rows before it.

    Arrays are in the order of the features of `arrays_of`, or else of the model.
    """
    trials = model.trials.column if model.trials else None
    wanted = [*model.specs, model.target, model.weights, trials]

    def labelled(batch: pa.RecordBatch) -> pa.RecordBatch:
        batch = _named(batch, arrays_of or model)
        _require_column(model.target.name, batch.schema.names, "true class")
        if trials:
            _require_column(trials.name, batch.schema.names, "trials")
        return batch

    for batch, specs, first_row in _batches(model, source, read, limits, wanted, labelled):
        yield batch, read_frame(batch, specs, first_row), first_row


def _batches(
    model: Model,
    source: Path,
    read: ReadOptions,
    limits: Limits,
    wanted: Sequence[ColumnSpec | None],
    prepare: Callable[[pa.RecordBatch], pa.RecordBatch],
) -> Generator[_Rows, None, None]:
    """With specs for those of the `wanted` columns that the file has."""
    undecoded = frozenset(s.name for s in (*model.specs, model.target) if not s.spelling.decoded)
    rows, specs = 0, None
    with closing(stream_batches(source, read, limits, undecoded, model.code_page)) as batches:
        for batch in batches:
            batch = _with_all_features(prepare(batch), model)
            if specs is None:
                names = set(batch.schema.names)
                specs = _file_specs(batch, [s for s in wanted if s and s.name in names], read)
            yield batch, specs, rows
            rows += batch.num_rows


def _pieces(batches: Iterable[_Rows], numbers_a_row: int) -> Iterator[_Rows]:
    """At least one for each batch."""
    step = min(max(PIECE_NUMBERS // numbers_a_row, 1), PIECE_ROWS)
    for batch, specs, first_row in batches:
        for start in range(0, max(batch.num_rows, 1), step):
            yield batch.slice(start, step), specs, first_row + start


def _named(batch: pa.RecordBatch, model: Model) -> pa.RecordBatch:
    """The arrays `X` and any `y` stand for the model's columns in order, and its target."""
    target = [TARGET] if batch.schema.names[-1:] == [TARGET] else []
    names = [spec.name for spec in model.specs]
    arrays = column_names(None, batch.num_columns - len(target))
    by_place = arrays == names or set(arrays).isdisjoint(names)
    if not (arrays and by_place and batch.schema.names == [*arrays, *target]):
        return batch
    if len(arrays) != len(names):
        detail = (
            f"`X` has {len(arrays)} columns, and the model takes {len(names)}: {listed(names)}."
        )
        raise Refusal("invalid_parameter", detail)
    return batch.rename_columns([*names, model.target.name][: batch.num_columns])


def _require_column(name: str, names: Sequence[str], meaning: str) -> None:
    if name not in names:
        detail = f"The rows need their {meaning}, in {quoted(name)}.{suggestion(name, names)}"
        raise Refusal("unknown_column", detail, column=name)


def _with_all_features(batch: pa.RecordBatch, model: Model) -> pa.RecordBatch:
    """An unused feature that the file lacks is missing in every row."""
    require_features(model, names := dict.fromkeys(batch.schema.names))
    if not (absent := model.unused.difference(names)):
        return batch
    empty = [pa.nulls(batch.num_rows, pa.string())] * len(absent)
    return pa.RecordBatch.from_arrays([*batch.columns, *empty], [*names, *absent])


def _file_specs(
    first: pa.RecordBatch, specs: Sequence[ColumnSpec], read: ReadOptions
) -> list[ColumnSpec]:
    """A file may spell numbers and dates otherwise than training did. Its first batch decides."""
    trained = {spec.name: (spec.type, spec.spelling) for spec in specs}
    spellings = file_cell_formats(first, trained, read)
    return [replace(spec, spelling=spellings[spec.name]) for spec in specs]


def _answer_columns(model: Model, answers: Answers) -> dict[str, pa.Array]:
    columns = {"label": pa.array(model.classes, pa.string()).take(answers.labels)}
    for label, values in zip(model.classes, answers.probabilities, strict=True):
        columns[f"probability_{label}"] = pa.array(values)
    if answers.points is not None:
        columns["points"] = pa.array(answers.points)
    if answers.reasons:
        columns |= answers.reasons.columns()
    if answers.intervals is not None:
        for name, values in zip(("interval_low", "interval_high"), answers.intervals, strict=True):
            columns[name] = pa.array(values, from_pandas=True)
    if answers.explanations:
        columns["base"] = pa.array(answers.explanations.base)
        for name, values in answers.explanations.contributions.items():
            columns[f"contribution_{name}"] = pa.array(values)
    return columns


def _as_text(cells: pa.Array) -> pa.Array:
    """Text in every batch, since a typed file's column may be numbers in only some."""
    if not pa.types.is_floating(cells.type):
        return cells.cast(pa.string())
    try:
        return cells.cast(pa.int64()).cast(pa.string())
    except pa.ArrowInvalid:  # Arrow would write a long id among these as 1.2e+15.
        codes, values = distinct(cells)
        texts = [None if value is None else scalar_text(value) for value in values]
        return pa.array(texts, pa.string()).take(codes)


def _free_name(name: str, answers: dict[str, Any], keep: Sequence[str]) -> str:
    free = name
    while free in answers or (free != name and free in keep):
        free = f"input_{free}"
    return free
