"""CSV, TSV and their relatives. Arrow splits the cells, and leaves all of them as text."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from statistics import mode

import numpy as np
import pyarrow as pa
import pyarrow.csv

from logitd.errors import Refusal
from logitd.schemas.datasets import Source
from logitd.tables.cells.cells import quoted
from logitd.tables.formats.file import PIECE_BYTES, RAGGED, Contents, File, unreadable
from logitd.tables.formats.header import SAMPLE_ROWS, column_names, find_header, name_words
from logitd.tables.formats.text.decoding import text_blocks
from logitd.tables.formats.text.dialect import SEP_LINE, choose_delimiter
from logitd.tables.formats.text.quoting import (
    count_lines,
    cut_rows,
    row_ends,
    single_spaced,
    split_rows,
)

MAX_ROW_BYTES = 64 * 2**20

_FEWEST_ROWS = 512
_FEWEST_CLOSING_ROWS = 64
_NUMBER_BYTES = 10
# A file with more lines of the wrong length than this in one piece has more than a few notes.
_MOST_RAGGED = 500
_CACHED_BYTES = 2**18
# Each column of a block has a fixed cost.
_BYTES_PER_COLUMN = 2**12
# Database shells rule off the header, and count the rows at the end.
_RULE = re.compile(r"[ :]*+(--[-+: ]*+)?")
_ROW_COUNT = re.compile(r"\(\d+ rows?( affected)?\)\s*")


@dataclass(frozen=True)
class _Text:
    file: File
    delimiter: bytes
    block_size: int

    def blocks(self) -> Iterator[bytes]:
        return text_blocks(self.file, self.block_size, Source(format="csv"))

    def line_at(self, offset: int) -> int:
        """Lines are counted only for a message, by reading the file again."""
        line = 1
        for block in self.blocks():
            line += count_lines(block[:offset])
            if (offset := offset - len(block)) <= 0:
                break
        return line


@dataclass(frozen=True)
class _RawPiece:
    """Whole rows, which begin `offset` bytes and then `skipped` lines into the text."""

    data: bytes
    offset: int
    skipped: int = 0


def read(file: File) -> Contents:
    source = Source(format="csv")
    block_size = _piece_size(file)
    blocks = text_blocks(file, block_size, source)
    start = next(blocks)
    source.delimiter = choose_delimiter(start, file.options.delimiter)
    text = _Text(file, source.delimiter.encode(), block_size)
    raws = _raw_pieces(text, chain([start], blocks))
    first = next(raws)

    sample = _sample(text, first.data)
    rows = [cells for cells, _ in sample]
    if SEP_LINE.match(start):
        rows[0] = []
    number = source.header_row = find_header(rows, file.options)
    ruled = int(0 < number < len(rows) and _is_rule(rows[number]))
    listed = file.rows_to_skip(partial(_count_rows, text))
    later = enumerate(rows[number + ruled :], number + ruled + 1)
    below = [row for at, row in later if any(map(str.strip, row)) and at not in listed]
    header = _fitted_header(rows[number - 1], below, text.delimiter) if number else None
    names = column_names(header, len(below[0]) if below else 1)
    skipped = number + ruled or int(not rows[0])
    end = sample[skipped - 1][1] if skipped else 0
    body = _RawPiece(first.data[end:], 0, count_lines(first.data[:end]))
    raws = _emptied(text, chain([body], raws), {at - skipped for at in listed}, len(names), source)
    schema = pa.schema([(name, pa.string()) for name in names])
    pieces = (partial(_parse, text, schema, raw) for raw in raws)
    return Contents(source, names, pieces, block_size, header=header)


def _is_rule(row: list[str]) -> bool:
    return "---" in "".join(row) and all(map(_RULE.fullmatch, row))


def _piece_size(file: File) -> int:
    """Smaller to share a modest file among threads; larger since each column has a fixed cost."""
    most = 8 * PIECE_BYTES
    size = 2 * most if file.compression else file.path.stat().st_size
    usual = min(max(size // 4 + 1, PIECE_BYTES // 4), PIECE_BYTES)
    lines = max(count_lines(file.head), 1)
    columns = (
        1 + max(file.head.count(mark) if mark in file.head else 0 for mark in b",;\t|") // lines
    )
    rows = max(file.ample_rows(columns), _FEWEST_ROWS)
    line = min(len(file.head) // lines, columns * _NUMBER_BYTES)  # Long texts need no more room.
    return min(max(usual, rows * line), max(size // 2 + 1, PIECE_BYTES // 2), most)


def _raw_pieces(text: _Text, blocks: Iterator[bytes]) -> Iterator[_RawPiece]:
    rest, offset = b"", 0
    max_cell = text.file.limits.max_cell_size
    spaced = text.delimiter == b" "
    for block, is_last in _ending_long(blocks, text.block_size // 8):
        data = rest + block
        if spaced:
            data = data.replace(b"\t", b" ")
        cut = cut_rows(data, text.delimiter, final=is_last)
        if cut.rows or not cut.rest:
            yield _RawPiece(single_spaced(cut.rows) if spaced else cut.rows, offset)
        rest, offset = cut.rest, offset + len(data) - len(cut.rest)
        opened = cut.open_quote
        if opened is not None and (is_last or cut.broken or len(rest) - opened > max_cell):
            within = "" if is_last or cut.broken else f" within {max_cell:,} bytes"
            raise unreadable(
                f"Line {text.line_at(offset + opened)} opens a quote that does not close{within}: "
                f"{quoted(rest[opened : opened + 80].decode(errors='ignore'))}. Close it, and "
                'write a quote inside a quoted cell as "".',
                row=1,
            )
        if len(rest) > max(MAX_ROW_BYTES, 2 * max_cell):
            text.file.check_columns(rest.count(text.delimiter))
            detail = f"Line {text.line_at(offset)} is over {len(rest):,} bytes long. Shorten it."
            raise Refusal("limit_exceeded", detail, row=1)


def _ending_long(blocks: Iterator[bytes], least_bytes: int) -> Iterator[tuple[bytes, bool]]:
    """Each with whether it is the last, which needs rows to compare a table's closing ones with."""
    held = list(islice(blocks, 1))
    for block in filter(None, blocks):
        if len(held) == 2:
            yield held.pop(0), False
        held.append(block)
    if held[1:] and len(held[1]) >= least_bytes and count_lines(held[1]) >= _FEWEST_CLOSING_ROWS:
        yield held.pop(0), False
    yield b"".join(held), True


def _count_rows(text: _Text) -> int:
    """Up to the last line that is not empty."""
    count = filled = 0
    for raw in _raw_pieces(text, text.blocks()):
        start = 0
        for end in row_ends(raw.data, text.delimiter):
            count += 1
            filled, start = count if raw.data[start:end].strip() else filled, end
    return filled


def _emptied(
    text: _Text, raws: Iterator[_RawPiece], listed: set[int], width: int, source: Source
) -> Iterator[_RawPiece]:
    """With empty cells in the listed rows, which count from the start of the first piece."""
    number, last = 0, max(listed, default=0)
    for raw in raws:
        if number < last:
            rows, start = [], 0
            for end in row_ends(raw.data, text.delimiter):
                row, start, number = raw.data[start:end], end, number + 1
                if number in listed and row.strip():
                    row = b'""' + text.delimiter * (width - 1) + b"\n" * max(count_lines(row), 1)
                    source.skipped_rows += 1
                rows.append(row)
            raw = replace(raw, data=b"".join(rows))
        yield raw


def _sample(text: _Text, data: bytes) -> list[tuple[list[str], int]]:
    sample, seen = [], 0
    header_row, most = text.file.options.header_row or 0, text.file.limits.max_columns
    for cells, end in islice(split_rows(data, text.delimiter, most), header_row + SAMPLE_ROWS):
        text.file.check_columns(len(cells))
        sample.append((cells, end))
        seen, below = seen + len(cells), len(sample) - header_row
        if (seen > 500 and below > 15) or (seen > 10_000 and below > 3):
            break
    return sample or [([""], 0)]


def _fitted_header(header: list[str], below: list[list[str]], delimiter: bytes) -> list[str]:
    """The header, where it and the rows differ by a closing delimiter or by R's row names."""
    # Notes under the table have lengths of their own.
    usual = mode(map(len, below)) if below else 0
    below = [row for row in below if len(row) == usual]
    if usual == len(header) - 1 and not header[-1].strip():
        return header[:-1]
    if usual != len(header) + 1:
        return header
    if delimiter == b" ":
        return ["", *header]
    if not any(row[-1].strip() for row in below):
        return [*header, ""]
    # After filtering, the numbers have gaps.
    numbers = [int(row[0]) for row in below if row[0].isdecimal() and len(row[0]) < 10]
    numbered = len(numbers) == len(below) and numbers == sorted(set(numbers))
    # Under an id they may be its own, with the last name missing instead.
    if name_words(header[0]).endswith("id"):
        numbered &= numbers == list(range(1, len(below) + 1))
    return ["", *header] if numbered and below[1:] else header


def _parse(text: _Text, schema: pa.Schema, raw: _RawPiece) -> pa.RecordBatch:
    names = schema.names
    # With one column an empty line is an empty cell, except at the end.
    data = raw.data if len(names) > 1 else raw.data.rstrip(b"\r\n")
    if not data.removeprefix(b"\xef\xbb\xbf"):
        return pa.RecordBatch.from_pylist([], schema)
    ragged: list[pyarrow.csv.InvalidRow] = []

    def note(row: pyarrow.csv.InvalidRow) -> str:
        ragged.append(row)
        return "skip" if len(ragged) <= _MOST_RAGGED or _is_no_row(text, row) else "error"

    has_quotes = b'"' in data
    block_size = len(data) + 1 if has_quotes else _block_size(data, len(names))
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(data),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=block_size, column_names=names),
            pyarrow.csv.ParseOptions(
                delimiter=text.delimiter.decode(),
                quote_char='"' if has_quotes else False,
                ignore_empty_lines=len(names) > 1,
                invalid_row_handler=note,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=schema, null_values=[""], strings_can_be_null=True, check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        if not (row := next((row for row in ragged if not _is_no_row(text, row)), None)):
            raise unreadable("The text cannot be split into rows. Save it as CSV again.") from None
        raise unreadable(
            _wrong_length(text, raw, text.line_at(raw.offset), row), row.number
        ) from None
    if ragged:
        table = _with_ragged(text, raw, table, ragged)
    return pa.concat_batches(table.to_batches() or [pa.RecordBatch.from_pylist([], table.schema)])


def _is_no_row(text: _Text, row: pyarrow.csv.InvalidRow) -> bool:
    empty = not row.text.strip(" \t\0\x1a" + text.delimiter.decode())
    return empty or bool(_ROW_COUNT.fullmatch(row.text))


def _with_ragged(
    text: _Text, raw: _RawPiece, table: pa.Table, ragged: list[pyarrow.csv.InvalidRow]
) -> pa.Table:
    """With those rows back in their places and fitted to the width, since they may be notes."""
    # For each, how many of the table's rows come before it.
    found = [
        (row.number - 1 - at, row) for at, row in enumerate(ragged) if not _is_no_row(text, row)
    ]
    if not found:
        return table
    width, line, fitted, refusals = table.num_columns, text.line_at(raw.offset), [], []
    for at, (before, row) in enumerate(found):
        cells, _ = next(split_rows(row.text.encode(), text.delimiter, row.actual_columns))
        cells[width - 1 : -1] = []
        fitted.append(dict(zip(table.column_names, (cell or None for cell in cells), strict=False)))
        refusals.append((before + at, _wrong_length(text, raw, line, row)))
    added = len(table) + np.arange(len(found))
    order = np.insert(np.arange(len(table)), [before for before, _ in found], added)
    table = pa.concat_tables([table, pa.Table.from_pylist(fitted, table.schema)]).take(order)
    return table.replace_schema_metadata({RAGGED: json.dumps(refusals)})


def _block_size(data: bytes, columns: int) -> int:
    """Arrow is a fifth faster on blocks that stay in cache, but it cuts them at any line end."""
    size = max(_CACHED_BYTES, _BYTES_PER_COLUMN * columns)
    step = size // 2
    short_lines = all(
        data.find(b"\n", at, at + step) >= 0 for at in range(0, len(data) - step, step)
    )
    return size if short_lines else len(data) + 1


def _wrong_length(text: _Text, raw: _RawPiece, first_line: int, row: pyarrow.csv.InvalidRow) -> str:
    cells = re.escape(row.text.encode())
    found = re.search(rb"%b(?<![^\r\n]%b)(?![^\r\n])" % (cells, cells), raw.data)
    within = count_lines(raw.data[: found.start()]) if found else 0
    return (
        f"Line {first_line + raw.skipped + within} has {row.actual_columns:,} cells "
        f"where the table has {row.expected_columns:,} columns: {quoted(row.text)}. Correct the "
        f"line, and quote any cell that holds {quoted(text.delimiter.decode())}; or set "
        "`delimiter`, `header_row` or `skip_rows`."
    )
