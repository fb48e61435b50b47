"""A file's contents, with the rows that `skip_rows` lists emptied."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from logitd.tables.formats.detect import open_contents
from logitd.tables.formats.file import Contents, File, Piece


def open_skipping(file: File) -> Contents:
    contents = open_contents(file)
    # Delimited text sees to this itself: its empty lines have numbers, and are no rows.
    if not any(file.options.skip_rows or ()) or contents.source.delimiter:
        return contents

    def count() -> int:
        return contents.rows_above + sum(len(piece()) for piece in open_contents(file).pieces)

    return replace(contents, pieces=_emptied(contents, file.rows_to_skip(count)))


def _emptied(contents: Contents, listed: set[int]) -> Iterator[Piece]:
    before = contents.rows_above
    for piece in contents.pieces:
        batch = piece()
        places = np.arange(len(batch))
        skipped = np.isin(before + 1 + places, list(listed))
        contents.source.skipped_rows += int(skipped.sum())
        before += len(batch)
        yield partial(batch.take, pa.array(places, mask=skipped))
