"""Weka's ARFF, dense or sparse. Its nominal attributes are categorical."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import arff

from logitd.errors import Refusal
from logitd.schemas.datasets import Source
from logitd.tables.formats.file import PIECE_BYTES, Contents, File, unreadable
from logitd.tables.formats.header import unique_names
from logitd.tables.formats.text.decoding import text_blocks
from logitd.tables.formats.values import row_pieces

_DECLARATION = re.compile(
    r"""(?i)\s*@attribute\s+('(?:[^'\\]|\\.)*+'|"[^"]*+"|[^\s{]++)\s*(?:\{(.*)\}|(\w+))"""
)
# The library knows no dates, and would cut the fractions off what Weka reads as any other number.
_READ_AS = {"date": "string", "integer": "numeric"}


def read(file: File) -> Contents:
    source = Source(format="arff")
    with _refusing():
        document = arff.load(map(_plain, _lines(file, source)), return_type=arff.DENSE_GEN)
    declared = document["attributes"]
    names = unique_names([name for name, _ in declared])
    nominal = {
        name: kind for name, (_, kind) in zip(names, declared, strict=True) if kind != str(kind)
    }

    def rows() -> Iterator[Sequence[object]]:
        with _refusing():
            for count, row in enumerate(document["data"], 1):
                file.check_unpacked(8 * count * len(names))  # A sparse row may be mostly zeros.
                yield row

    return Contents(source, names, row_pieces(names, rows()), categorical=nominal)


def _lines(file: File, source: Source) -> Iterator[str]:
    rest = b""
    for block in text_blocks(file, PIECE_BYTES, source):
        *lines, rest = (rest + block).replace(b"\r\n", b"\n").replace(b"\r", b"\n").split(b"\n")
        if len(rest) > 8 * PIECE_BYTES:
            raise Refusal("limit_exceeded", f"A line is over {len(rest):,} bytes long. Shorten it.")
        yield from map(bytes.decode, lines)
    yield rest.decode()


def _plain(line: str) -> str:
    """Declarations in the one form that the library takes, of the several that Weka does."""
    if line.lstrip()[:9].lower() == "@relation":
        return "@relation table"
    if not (declaration := _DECLARATION.match(line)):
        return line
    name, levels, kind = declaration.groups()
    kind = _READ_AS.get(kind.lower(), kind) if kind else f"{{{levels}}}"
    return f"@attribute {name} {kind}"


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except (arff.ArffException, ValueError, IndexError) as error:
        # The library's own wording fails on a line that holds a per cent sign.
        cause = getattr(error, "message", "").replace("%d", str(getattr(error, "line", "")))
        raise unreadable(f"The ARFF file is not valid. {cause[:300]}".strip()) from None
