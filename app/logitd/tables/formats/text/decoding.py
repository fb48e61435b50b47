"""A file's text, as blocks of UTF-8."""

import codecs
import re
from collections.abc import Iterator

import charset_normalizer
import numpy as np

from logitd.errors import Refusal
from logitd.schemas.datasets import Source
from logitd.tables.cells.cells import quoted
from logitd.tables.formats.file import File, unreadable

# In order of preference. Offered every code page, the detector takes short Western files for
# Eastern ones.
_NARROW = ("utf_8", "cp1252", "latin_1")
_WIDE = ("utf_32", "utf_16", "utf_16_le", "utf_16_be")
_SAMPLE_BYTES = 2**14
_BETWEEN_CHARACTERS = re.compile(rb"(?s)(?:....)*?..[\x00-\x7f]{2}")


def text_blocks(file: File, size: int, source: Source) -> Iterator[bytes]:
    """Notes the encoding in `source`. Nothing shows it before the first byte that is not ASCII."""
    encoding = _given(file.options.encoding) if file.options.encoding else None
    if encoding is None and _is_wide(file.head):
        encoding = _detect(file.head, _WIDE)
    source.encoding = encoding or "utf-8"
    decoder = None
    for index, block in enumerate(file.blocks(size)):
        if encoding is None and block.isascii():
            yield block
            continue
        if encoding is None:
            first = int((np.frombuffer(block, np.uint8) > 127).argmax())
            encoding = source.encoding = _detect(block[first : first + 2 * _SAMPLE_BYTES], _NARROW)
        decoder = decoder or codecs.getincrementaldecoder(encoding)()
        text = _decode(decoder, block, encoding)
        yield text.removeprefix(codecs.BOM_UTF8) if index == 0 else text
    if decoder and encoding:
        yield _decode(decoder, b"", encoding)


def _is_wide(head: bytes) -> bool:
    marked = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE))
    return marked or head[:64].count(0) > len(head[:64]) / 3


def _given(name: str) -> str:
    try:
        "a".encode(name)  # Unlike a look-up, this refuses codecs such as zlib and base64.
        encoding = codecs.lookup(name).name
    except (LookupError, ValueError):
        encoding = None
    if encoding is None or re.search("escape|idna|punycode", encoding):
        detail = f"`encoding` is {quoted(name)}. Give one such as utf-8, cp1252 or shift_jis."
        raise Refusal("invalid_parameter", detail)
    return encoding


def _detect(data: bytes, candidates: tuple[str, ...]) -> str:
    end = _BETWEEN_CHARACTERS.match(data, _SAMPLE_BYTES) if len(data) > _SAMPLE_BYTES else None
    sample = data[: end.end()] if end else data
    # A table is all punctuation, which the detector would otherwise hold against every encoding.
    matches = charset_normalizer.from_bytes(
        sample,
        cp_isolation=list(candidates),
        threshold=100,
        preemptive_behaviour=False,
    )
    possible = {name for match in matches for name in match.could_be_from_charset}
    if not possible or (possible <= set(_NARROW[1:]) and _in_another_script(sample)):
        raise unreadable(
            "The file is not UTF-8, UTF-16 or Western text. Save it as UTF-8, or set `encoding`, "
            "for instance to cp1251, shift_jis or gb18030."
        )
    best = matches[0].encoding if candidates is _WIDE else min(possible, key=candidates.index)
    return codecs.lookup(best).name


def _in_another_script(sample: bytes) -> bool:
    """Accents come singly. Whole words of them would be Cyrillic or Chinese, misread."""
    runs = list(map(len, re.findall(rb"[\x80-\xff]+", sample)))
    return sum(run for run in runs if run >= 4) > sum(runs) / 2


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
