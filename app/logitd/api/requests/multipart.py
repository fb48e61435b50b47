"""A multipart form, with its one file written straight to where it will be read."""

from collections.abc import Callable, Container

from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header

from logitd.errors import Refusal
from logitd.serving.checks import MAX_FIELDS_SIZE
from logitd.serving.wording import shown

_MAX_FIELDS = 50_000


class Form:
    """Feed it the body. The part named `file` goes to `write`; the others become `fields`."""

    def __init__(
        self, content_type: str, known: Container[str], write: Callable[[memoryview], object]
    ) -> None:
        self.fields: list[tuple[str, str]] = []
        self.has_file = False
        self.filename: str | None = None
        self._known = known
        self._write = write
        self._header = self._value = self._disposition = b""
        self._field: str | None = None
        self._text = bytearray()
        self._fields_size = 0
        self._complete = False
        boundary = parse_options_header(content_type)[1].get(b"boundary", b"")
        if not 0 < len(boundary) <= 256:
            raise _malformed("its Content-Type has no usable boundary")
        self._parser = MultipartParser(
            boundary,
            {
                "on_header_field": self._on_header_name,
                "on_header_value": self._on_header_value,
                "on_header_end": self._on_header_end,
                "on_headers_finished": self._on_part_start,
                "on_part_data": self._on_data,
                "on_part_end": self._on_part_end,
                "on_end": self._on_end,
            },
        )

    def feed(self, chunk: bytes) -> None:
        try:
            self._parser.write(chunk)
        except FormParserError:
            raise _malformed("its parts do not follow its boundary") from None

    def finish(self) -> None:
        if not self._complete:
            raise _malformed("it stops before its closing boundary")

    def _on_header_name(self, data: bytes, start: int, end: int) -> None:
        self._header += data[start:end]

    def _on_header_value(self, data: bytes, start: int, end: int) -> None:
        self._value += data[start:end]

    def _on_header_end(self) -> None:
        if self._header.lower() == b"content-disposition":
            self._disposition = self._value
        self._header = self._value = b""

    def _on_part_start(self) -> None:
        options = parse_options_header(self._disposition)[1]
        self._disposition = b""
        name = options.get(b"name", b"").decode(errors="replace")
        if name != "file" and b"filename" in options and name not in self._known:
            raise Refusal("unknown_parameter", f"Send the file as `file`, not as {shown(name)}.")
        if name != "file":
            self._field = name
            self._fields_size += len(name)
            return
        if self.has_file:
            raise Refusal("invalid_parameter", "There are two parts named `file`. Send one.")
        self.has_file, self._field = True, None
        self.filename = options.get(b"filename", b"").decode(errors="replace") or None

    def _on_data(self, data: bytes, start: int, end: int) -> None:
        if self._field is None:
            self._write(memoryview(data)[start:end])
            return
        self._text += data[start:end]
        self._fields_size += end - start
        if self._fields_size > MAX_FIELDS_SIZE:
            raise _too_large()

    def _on_part_end(self) -> None:
        if self._field is not None:
            self.fields.append((self._field, self._text.decode(errors="replace")))
            self._text.clear()
        if len(self.fields) > _MAX_FIELDS or self._fields_size > MAX_FIELDS_SIZE:
            raise _too_large()

    def _on_end(self) -> None:
        self._complete = True


def _malformed(reason: str) -> Refusal:
    return Refusal("malformed_request", f"The multipart body cannot be read: {reason}.")


def _too_large() -> Refusal:
    detail = (
        f"A form may have {_MAX_FIELDS:,} fields of {MAX_FIELDS_SIZE:,} bytes in all. "
        "Send the table as the part named `file`."
    )
    return Refusal("too_large", detail)
