"""The request headers `Prefer` (RFC 7240) and `Idempotency-Key`, which may come more than once.

Each function's second parameter is there for the OpenAPI document.
"""

import re
from typing import Annotated

from fastapi import Depends, Header
from starlette.requests import Request

from logitd.errors import Refusal

_QUOTED = r'"(?:[^"\\]|\\.)*"'
_LIST_ITEM = re.compile(rf'(?:[^,"]|{_QUOTED})+')
_WAIT = re.compile(r'\s*wait\s*=\s*"?(\d+(?:\.\d+)?)', re.IGNORECASE | re.ASCII)
_STRING = re.compile(rf"({_QUOTED})(?:;.*)?")

_Prefer = Header(
    description="`wait=SECONDS` holds the answer until the job ends.", examples=["wait=60"]
)
_Key = Header(
    max_length=255, description="A repeat of the request with this key gets the same job."
)


async def _wait(request: Request, prefer: Annotated[str | None, _Prefer] = None) -> float | None:
    """Several headers are one list, in which the first `wait` counts."""
    preferences = _LIST_ITEM.findall(",".join(request.headers.getlist("prefer")))
    return next((float(found[1]) for found in map(_WAIT.match, preferences) if found), None)


async def _key(request: Request, idempotency_key: Annotated[str | None, _Key] = None) -> str | None:
    keys = set(map(_unquoted, request.headers.getlist("idempotency-key")))
    if len(keys) > 1:
        raise Refusal("malformed_request", "There are several Idempotency-Key headers. Send one.")
    return next(iter(keys), None)


def _unquoted(key: str) -> str:
    """The header is defined as a quoted string, and most clients send it bare."""
    string = _STRING.fullmatch(key)
    return re.sub(r"\\(.)", r"\1", string[1][1:-1]) if string else key


Wait = Annotated[float | None, Depends(_wait)]
IdempotencyKey = Annotated[str | None, Depends(_key)]
