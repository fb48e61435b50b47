"""Child processes to hand out: some for any work, and an express one for short work.

Size does not tell how long work takes. So small work gets a try in the express slot, and is stopped
if it runs long while no regular slot is free.
"""

import threading
import time
from dataclasses import dataclass

from logitd.settings import Settings
from logitd.worker.children import Abandoned, Child

# A try is counted in processor time, which a busy machine does not stretch. Work that only waits
# ends its try after this many times as long.
_WAITING_FACTOR = 10


class Preempted(Abandoned):
    """The work outran its try in the express slot, and needs a regular one."""


class Slots:
    def __init__(self, settings: Settings, count: int) -> None:
        # The last one used is the next: it is the warmest.
        self._regular = [Child(settings) for _ in range(count)]
        self._express = [Child(settings)]
        self._taken_at = 0.0
        self._closed = False
        self._lock = threading.Lock()

    def take(self, express_seconds: float | None = None) -> "Slot | None":
        """A regular slot, or with `express_seconds` the express one for a try of that length."""
        with self._lock:
            free = self._regular if express_seconds is None else self._express
            if not free:
                return None
            if express_seconds is None:
                self._taken_at = time.monotonic()
            return Slot(self, free.pop(), express_seconds)

    def seconds_full(self) -> float:
        """For how long no regular slot has been free."""
        return 0 if self._regular else time.monotonic() - self._taken_at

    def promote(self, slot: "Slot") -> bool:
        """Make the express slot a regular one, in exchange for one that is free."""
        with self._lock:
            if not self._regular:
                return False
            self._express.append(self._regular.pop())
            slot.express_seconds = None
            return True

    def release(self, slot: "Slot") -> None:
        with self._lock:
            if self._closed:
                slot.child.close()
            free = self._regular if slot.express_seconds is None else self._express
            free.append(slot.child)

    def close(self) -> None:
        """A child that is in use ends when its slot is released."""
        with self._lock:
            self._closed = True
            for child in self._regular + self._express:
                child.close()


@dataclass(eq=False)
class Slot:
    slots: Slots
    child: Child
    express_seconds: float | None

    def check(self) -> None:
        """To be called now and then while the child works."""
        if self.express_seconds is None:
            return
        used = max(self.child.cpu_seconds(), self.child.seconds() / _WAITING_FACTOR)
        if used > self.express_seconds and not self.slots.promote(self):
            raise Preempted
