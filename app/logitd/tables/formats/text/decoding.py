"""A file's text, as blocks of UTF-8."""

import codecs
import re
from collections.abc import Iterator

import numpy as np

from logitd.errors import Refusal
from logitd.schemas.base import Notice
from logitd.schemas.datasets import Source
from logitd.tables.cells.cells import quoted
from logitd.tables.formats.file import File, unreadable

# With cp1250 too, the detector takes Western words such as España for Central European ones.
_ENCODINGS = (
    *("utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252", "latin-1"),
    *("cp1251", "cp932", "gb18030", "big5", "cp949"),
)
_SAMPLE_BYTES = 2**15


def text_blocks(file: File, size: int, source: Source) -> Iterator[bytes]:
    """Notes the encoding in `source`. Nothing shows it before the first byte that is not ASCII."""
    encoding = text_encoding(file.options.encoding)
    source.encoding = encoding or "utf-8"
    decoder = None
    for index, block in enumerate(file.blocks(size)):
        if encoding is None and block.isascii() and (index or 0 not in block[:4]):
            yield block
            continue
        if encoding is None:
            encoding = source.encoding = _guess(file, block)
        decoder = decoder or codecs.getincrementaldecoder(encoding)()
        text = _decode(decoder, block, encoding)
        yield text.removeprefix(codecs.BOM_UTF8) if index == 0 else text
    if decoder and encoding:
        yield _decode(decoder, b"", encoding)


def text_encoding(name: str | None) -> str | None:
    if not name:
        return None
    try:
        "a".encode(name)  # Unlike a look-up, this refuses codecs such as zlib and base64.
        encoding = codecs.lookup(name).name
    except (LookupError, ValueError):
        encoding = None
    if encoding is None or re.search("escape|idna|punycode", encoding):
        detail = f"`encoding` is {quoted(name)}. Give one such as utf-8, cp1252 or shift_jis."
        raise Refusal("invalid_parameter", detail)
    return encoding


def _guess(file: File, block: bytes) -> str:
    import chardet

    first = int((np.frombuffer(block, np.uint8) > 127).argmax())
    start = max(first // 4 * 4 - 64, 0)  # No code unit is cut, whatever its size.
    sample = block[start : start + _SAMPLE_BYTES]
    # The detector knows prose, and is misled by numbers and repeats. Wide Unicode has zero bytes.
    mark = max(b",", b";", b"\t", b"|", key=sample.count)
    distinct = dict.fromkeys(sample.replace(mark, b"\n").splitlines())
    cells = [cell for cell in distinct if not cell.isascii()]
    prose = sample if 0 in sample else b" ".join(cells)
    found = chardet.detect(prose, include_encodings=_ENCODINGS, prefer_superset=True)
    encoding = codecs.lookup(found["encoding"] or "utf-8").name
    if not encoding.startswith("utf"):
        encoding = text_encoding(file.code_page) or encoding
        words = (word for cell in cells for word in cell.decode(encoding, "replace").split())
        shown = [quoted(word) for word in dict.fromkeys(words) if not word.isascii()]
        detail = (
            f"The file is not UTF-8, and was read as {encoding}: {', '.join(shown[:5])}. If that "
            "looks wrong, set `encoding`, for instance to cp1250, cp1251, shift_jis or gb18030."
        )
        file.warn(Notice(code="encoding_guessed", detail=detail))
    return encoding


def _decode(decoder: codecs.IncrementalDecoder, block: bytes, encoding: str) -> bytes:
    try:
        return decoder.decode(block, final=not block).encode()
    except UnicodeError as error:
        near = ""
        if isinstance(error, UnicodeDecodeError):
            around = error.object[max(error.start - 24, 0) : error.start + 24]
            near = f" near {quoted(around.decode(encoding, 'replace'))}"
        raise unreadable(
            f"The file is not valid {encoding}{near}. Save it as UTF-8, or set `encoding`."
        ) from None
