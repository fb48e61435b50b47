"""One look-up for all the requests that want the same thing at the same time."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from typing import Generic, TypeVar

Result = TypeVar("Result")


class SingleFlight(Generic[Result]):
    def __init__(self) -> None:
        self._flights: dict[Hashable, asyncio.Future[Result]] = {}

    def join(self, key: Hashable, start: Callable[[], Awaitable[Result]]) -> asyncio.Future[Result]:
        """Others share the future, so shield it from a cancel."""
        flight = self._flights.get(key)
        if flight is None or flight.done():
            flight = self._flights[key] = asyncio.ensure_future(start())
            flight.add_done_callback(lambda ended: self._forget(key, ended))
        return flight

    def _forget(self, key: Hashable, flight: asyncio.Future[Result]) -> None:
        if self._flights.get(key) is flight:
            del self._flights[key]
        if not flight.cancelled():
            flight.exception()  # Nobody may be waiting, and asyncio would then log it.
