"""Without keys, only this machine's own programs and the console may call.

A page on another site, a name rebound to 127.0.0.1 and a proxy all arrive from loopback too, so
the headers have to tell them apart.
"""

from collections.abc import Mapping
from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import urlsplit

from logitd.errors import Refusal

_FORWARDING = frozenset(
    [
        b"forwarded",
        b"via",
        b"x-forwarded-for",
        b"x-forwarded-host",
        b"x-forwarded-port",
        b"x-forwarded-prefix",
        b"x-forwarded-proto",
        b"x-forwarded-server",
        b"x-real-ip",
    ]
)


@lru_cache(maxsize=64)
def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


@lru_cache(maxsize=64)
def _local_port(url: bytes) -> int | None:
    """The port, if `url` is on this machine."""
    try:
        parts = urlsplit(url.decode())
        local = parts.scheme == "http" and "@" not in parts.netloc
        return (parts.port or 80) if local and is_loopback(parts.hostname or "") else None
    except ValueError:
        return None


def check_local(headers: Mapping[bytes, bytes]) -> None:
    port = _local_port(b"http://" + headers.get(b"host", b""))
    if port is None:
        raise _refusal("its Host is not localhost")
    if not _FORWARDING.isdisjoint(headers):
        raise _refusal("a proxy forwarded it")
    if b"origin" in headers and _local_port(headers[b"origin"]) != port:
        raise _refusal("its Origin is another site")
    # Browsers send no Origin for an image or a script. Following a link shows the page nothing.
    embedded = headers.get(b"sec-fetch-dest") != b"document"
    if embedded and headers.get(b"sec-fetch-site") in (b"cross-site", b"same-site"):
        raise _refusal("another site's page made it")


def _refusal(reason: str) -> Refusal:
    detail = (
        f"This server has no key, so it refuses the request: {reason}. "
        "Make a key with `logitd keys create`, and send it as `Authorization: Bearer KEY`."
    )
    return Refusal("forbidden", detail)
