"""SPSS, Stata and SAS files. Value labels are levels, and declared missing codes are missing."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa

from logitd.schemas.base import Notice
from logitd.schemas.datasets import Source
from logitd.tables.cells.cells import quoted
from logitd.tables.formats.file import PIECE_BYTES, Contents, File, Piece, unreadable
from logitd.tables.formats.header import unique_names
from logitd.tables.formats.text.decoding import text_encoding
from logitd.tables.formats.values import period_texts, value_column, value_text, widened

# With more values than this that have no label, a column is a measurement with a few special codes.
_MOST_UNLABELLED = 12

Labels = dict[Any, str]
Columns = dict[str, list[Any]]


@dataclass(frozen=True)
class Package:
    """A statistical package's format."""

    name: str
    reader: str
    # A date is a count from the epoch, and its display format says of what.
    epoch: str
    units: dict[str, str]
    # Where a format does not count its rows, only its length shows that a file was cut short.
    record_bytes: int = 1

    def read(self, file: File) -> Contents:
        data = file.seekable()
        size = data.stat().st_size if isinstance(data, Path) else data.seek(0, os.SEEK_END)
        if size % self.record_bytes:
            raise unreadable(f"The {self.name} file is cut short. Send it again.")
        _, about = self._load(file, metadataonly=True)
        file.check_columns(about.number_columns)
        row_bytes = sum(max(width, 8) for width in about.variable_storage_width.values()) or 8
        file.check_unpacked(row_bytes * (about.number_rows or 0))
        names = unique_names([name or "" for name in about.column_names])
        chunks = self._chunks(file, max(2 * PIECE_BYTES // row_bytes, 1), row_bytes)
        first = next(chunks)
        labels = _levels(file, about.variable_value_labels, first)

        def convert(chunk: Columns) -> pa.RecordBatch:
            arrays = [
                _labelled(values, labels[name])
                if name in labels
                else self._plain(values, name, about)
                for name, values in chunk.items()
            ]
            return pa.RecordBatch.from_arrays(arrays, names)

        # Python's numbers take four times the room, so no more than one chunk of them is kept.
        batches = chain([convert(first)], map(convert, chunks))
        pieces: Iterator[Piece] = (batch.slice for batch in batches)
        ordered = {name: _by_code(each) for name, each in labels.items()}
        return Contents(Source(format=self.name), names, pieces, 4 * PIECE_BYTES, ordered)

    def _chunks(self, file: File, rows: int, row_bytes: int) -> Iterator[Columns]:
        """Not every file says how many rows it has."""
        offset, count = 0, rows
        while count == rows:
            chunk, _ = self._load(file, row_offset=offset, row_limit=rows)
            count = max(map(len, chunk.values()), default=0)
            if count or not offset:
                yield chunk
            del chunk
            offset += count
            file.check_unpacked(row_bytes * offset)

    def _load(self, file: File, **options: object) -> tuple[Columns, Any]:
        import pyreadstat

        encoding = text_encoding(file.options.encoding)
        try:
            loaded: tuple[Columns, Any] = getattr(pyreadstat, self.reader)(
                file.seekable(),
                output_format="dict",
                disable_datetime_conversion=True,
                encoding=encoding and encoding.upper(),
                **options,
            )
        except UnicodeError:
            detail = f"The {self.name} file's text is not UTF-8. Set `encoding`, such as cp1252."
            raise unreadable(detail) from None
        except (
            pyreadstat.ReadstatError,
            pyreadstat.PyreadstatError,
            ValueError,
            LookupError,
            OverflowError,
        ) as error:
            raise unreadable(
                f"The {self.name} file cannot be read: {error}. Send it again, or set `encoding` "
                "if its text is at fault."
            ) from None
        return loaded

    def _plain(self, values: list[Any], name: str, about: Any) -> pa.Array:
        array = value_column(name, values)[1]
        if not pa.types.is_floating(array.type):
            return array
        shown = about.original_variable_types[name] or ""
        for pattern, unit in self.units.items():
            if re.match(pattern, shown):
                return period_texts(array, unit, self.epoch)
        single = about.readstat_variable_types[name] == "float"
        return widened(array.cast(pa.float32())) if single else array


SPSS = Package("sav", "read_sav", "1582-10-14", {r"[AEJS]?DATE|YMDHMS|MOYR|QYR|WKYR": "s"})
STATA = Package(
    "dta",
    "read_dta",
    "1960-01-01",
    {
        r"%-?t[cC](?![Hh][Hh:.MSs ]*+(am|AM)?$)": "ms",
        r"%-?t?d": "D",
        r"%-?tm": "M",
        r"%-?tq": "Q",
    },
)
_SAS_UNITS = {
    r"DATETIME|DATEAMPM|MDYAMPM|DT[A-Z]|NLDATM|EURDFDT|(IS|E|B)8601D[NTXZ]": "s",
    r"DATE|DDMMYY|MMDDYY|MMYY|YYM|YYQ|MONYY|WEEKDAT|WORDDAT|JULIAN|NLDATE|EURDF": "D",
    r"(IS|E|B)8601DA": "D",
}
SAS = Package("sas7bdat", "read_sas7bdat", "1960-01-01", _SAS_UNITS)
SAS_TRANSPORT = Package("xpt", "read_xport", "1960-01-01", _SAS_UNITS, record_bytes=80)


def _levels(file: File, declared: dict[str, Labels], first: Columns) -> dict[str, Labels]:
    """The labels of the columns that are levels, as the first rows show."""
    levels, special = {}, []
    for name, labels in declared.items():
        values = set(first[name]) - {None, ""}
        labelled = values & labels.keys()
        if labelled and len(values - labelled) > _MOST_UNLABELLED:
            code = min(labelled)
            special.append(f"{value_text(code)} in {quoted(name)} is {quoted(labels[code])}")
        elif labelled or not values:
            levels[name] = labels
    if special:
        detail = (
            "Most values of some columns have no label, so all were read as they are: "
            f"{'; '.join(special[:5])}. List any that mean missing in `na_values`."
        )
        file.warn(Notice(code="labels_ignored", detail=detail))
    return levels


def _by_code(labels: Labels) -> list[str]:
    """Stata's labels of missing values have letters for codes, among numbers."""
    return [labels[code] for code in sorted(labels, key=lambda code: (isinstance(code, str), code))]


def _labelled(values: list[Any], labels: Labels) -> pa.Array:
    texts = {value: labels.get(value) or value_text(value) for value in set(values)}
    return pa.array([texts[value] for value in values], pa.string())
