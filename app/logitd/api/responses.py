"""Answers that are not pydantic models: ready JSON, files, pictures."""

import os
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import BinaryIO

from starlette.responses import Response, StreamingResponse

from logitd.schemas.pictures import LossDrawing
from logitd.schemas.reports.curves import LossCurve

JSON_TYPE = "application/json"
SVG_TYPE = "image/svg+xml"
NO_SCRIPTS = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'"}

_BLOCK = 2**18  # A caller that stops reading holds two of these.


def json_response(content: bytes) -> Response:
    return Response(content, media_type=JSON_TYPE)


def file_response(path: Path, media_type: str, headers: Mapping[str, str] = {}) -> Response:
    """The file is opened at once, so its folder may be removed before it is sent."""
    file = path.open("rb")
    length = {"Content-Length": str(os.fstat(file.fileno()).st_size)}
    return StreamingResponse(_blocks(file), headers={**headers, **length}, media_type=media_type)


def _blocks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        yield from iter(partial(file.read, _BLOCK), b"")


def loss_picture(curves: Mapping[str, LossCurve], drawing: LossDrawing) -> Response:
    from logitd.plots.loss import loss_svg  # Few processes ever draw.

    return picture(loss_svg(curves, drawing))


def picture(svg: str) -> Response:
    return Response(svg, headers=NO_SCRIPTS, media_type=SVG_TYPE)
