"""The memory that all jobs and requests share, in every process that uses one data folder.

One call may take all that its own limit allows. When several together pass `max_total_memory`, the
latest gives way. Each call that has grown large leaves a marker, from which the others find it.
"""

import socket
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from logitd.errors import Refusal
from logitd.settings import Settings

# Shares of the total.
_UNCOUNTED = 1 / 64
_SMALL_JOB = 1 / 8
_LARGE_JOBS = 3 / 4  # Jobs run for hours, so they leave the rest to requests and small jobs.


class MemoryInUse(Refusal):
    """Earlier calls hold the memory that this one needs."""

    def __init__(self, holders: list["MemoryUser"]) -> None:
        detail = "Other work holds the memory that LOGITD_MAX_TOTAL_MEMORY allows. Retry shortly."
        super().__init__("unavailable", detail)
        self._holders = holders

    def is_over(self) -> bool:
        return any(holder.size() is None for holder in self._holders)


def resident_bytes(process: psutil.Process) -> int:
    """Less those of mapped files, which the system can take back."""
    usage = process.memory_info()
    return int(usage.rss - getattr(usage, "shared", 0))


class MemoryUser(NamedTuple):
    """One call in a child process. These fields are its marker's name."""

    started: float
    subject: str
    pid: int
    inherited: int
    """The bytes that the process shares with the fork server."""
    folder: Path

    @classmethod
    def starting(cls, settings: Settings, subject: str, pid: int, inherited: int) -> "MemoryUser":
        # Containers may share the data folder, but not their process ids.
        folder = settings.data_dir / "running" / socket.gethostname()
        return cls(time.time(), subject, pid, inherited, folder)

    def check(self, resident: int, total: int) -> None:
        if (size := resident - self.inherited) < _UNCOUNTED * total:
            return
        with suppress(OSError):  # A full disk need not stop work that writes nothing.
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._marker.touch()
        earlier = self._earlier()
        jobs = {user: held for user, held in earlier.items() if user.subject == "job"}
        is_large_job = self.subject == "job" and size > _SMALL_JOB * total
        if is_large_job and jobs and size + sum(jobs.values()) > _LARGE_JOBS * total:
            raise MemoryInUse(list(jobs))
        if earlier and size + sum(earlier.values()) > total:
            raise MemoryInUse(list(earlier))

    def size(self) -> int | None:
        """None once the call has ended, or its process has."""
        with suppress(psutil.Error):
            process = psutil.Process(self.pid)
            # After a crash, the id may have gone to a new process. Its time is right to a second.
            if self._marker.exists() and process.create_time() < self.started + 1:
                return resident_bytes(process) - self.inherited
        return None

    def close(self) -> None:
        with suppress(OSError):
            self._marker.unlink()

    @property
    def _marker(self) -> Path:
        return self.folder / f"{self.started}_{self.subject}_{self.pid}_{self.inherited}"

    def _earlier(self) -> dict["MemoryUser", int]:
        sizes = {}
        for marker in self.folder.glob("*_*_*_*"):
            started, subject, pid, inherited = marker.name.split("_")
            user = MemoryUser(float(started), subject, int(pid), int(inherited), self.folder)
            if user >= self:
                continue
            if (size := user.size()) is None:
                user.close()
            else:
                sizes[user] = size
        return sizes
