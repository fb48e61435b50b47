"""Warm child processes that run one call at a time, within a time and a memory limit.

They are forks of a server that has imported the numerical code, so they start in milliseconds and
share its memory. Each has its own pipe, so killing one disturbs no other.
"""

import gc
import logging
import os
import signal
import socket
import struct
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from multiprocessing.connection import Connection
from typing import Any, Literal, TypeVar

import psutil

from logitd.errors import Refusal
from logitd.logs import configure_logs
from logitd.settings import Settings
from logitd.store.files.folders import refusing_full_disk
from logitd.worker.forking import CONTEXT, follow_parent
from logitd.worker.memory import MemoryUser, resident_bytes

Result = TypeVar("Result")
Subject = Literal["job", "request"]
"""Whose limits apply, as in the settings `max_job_seconds` and `max_request_memory`."""

CHECK_SECONDS = 0.05
FROZEN_SECONDS = 30  # A child that stops for this long in mid-message counts as lost.
# Allocators keep what a large call freed. A new child gives it back.
RETAINED_BYTES = 256 * 2**20
RETAINED_SHARE = 1 / 32  # Of the total, where that is less.

_log = logging.getLogger(__name__)


class ChildLost(Exception):
    """The child died, or would not start."""


class Abandoned(Exception):
    """The caller no longer wanted the result."""


class Child:
    """For one thread at a time. A process that has died is replaced on the next call."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._process: _Process | None = None
        self._started = self._cpu_at_start = 0.0

    def warm(self) -> "_Process":
        if self._process and self._process.pipe.poll():  # An idle child's only word is its end.
            self.close()
        if self._process is None:
            with self._ending_on_error():
                self._process = _Process(self._settings)
                self._process.pipe.recv()
                self._process.inherited = self._process.memory()
        return self._process

    def call(
        self,
        function: Callable[..., Result],
        args: tuple[Any, ...],
        subject: Subject,
        abandoned: Callable[[], bool],
        callback: Callable[[Any], Any] | None = None,
    ) -> Result:
        """With `callback`, the function gets one more argument, which calls it in this process."""
        child, total = self.warm(), self._settings.max_total_memory
        user = MemoryUser.starting(self._settings, subject, child.pid, child.inherited)
        with closing(user), self._ending_on_error():
            self._started, self._cpu_at_start = time.monotonic(), child.cpu_seconds()
            child.pipe.send((function, args, callback is not None))
            while True:
                if child.pipe.poll(CHECK_SECONDS):
                    finished, value = child.pipe.recv()
                    if finished:
                        break
                    assert callback
                    child.pipe.send(_outcome(callback, value))
                if abandoned():
                    raise Abandoned
                self._check_limits(subject, memory := child.memory())
                user.check(memory, total)
            retained = child.memory() - child.inherited
        if retained > min(RETAINED_BYTES, RETAINED_SHARE * total):
            self.close()
        result: Result = _unwrapped(value)
        return result

    def seconds(self) -> float:
        """Of the current call, as is `cpu_seconds`."""
        return time.monotonic() - self._started

    def cpu_seconds(self) -> float:
        assert self._process
        return self._process.cpu_seconds() - self._cpu_at_start

    def close(self) -> None:
        running, self._process = self._process, None
        if running:
            running.kill()

    def _check_limits(self, subject: Subject, memory: int) -> None:
        settings = self._settings
        most_seconds, most_memory = {
            "job": (settings.max_job_seconds, settings.max_job_memory),
            "request": (settings.max_request_seconds, settings.max_request_memory),
        }[subject]
        if self.seconds() > most_seconds:
            raise Refusal("out_of_time", _passed(subject, f"{most_seconds:g} seconds", "seconds"))
        if memory > most_memory:
            raise Refusal("out_of_memory", _passed(subject, most_memory.human_readable(), "memory"))

    @contextmanager
    def _ending_on_error(self) -> Iterator[None]:
        try:
            yield
        except (EOFError, OSError, psutil.Error) as error:
            self.close()
            raise ChildLost from error
        except BaseException:
            self.close()
            raise


class _Process:
    def __init__(self, settings: Settings) -> None:
        self.pipe, theirs = CONTEXT.Pipe()
        with socket.socket(fileno=os.dup(self.pipe.fileno())) as end:
            for option in (socket.SO_SNDTIMEO, socket.SO_RCVTIMEO):
                end.setsockopt(socket.SOL_SOCKET, option, struct.pack("ll", FROZEN_SECONDS, 0))
        arguments = (theirs, settings.log_level, settings.niceness)
        process = CONTEXT.Process(target=_serve, args=arguments, daemon=True)
        with theirs:
            process.start()
        self._status = psutil.Process(process.pid)
        self.pid = self._status.pid
        self.inherited = 0

    def memory(self) -> int:
        return resident_bytes(self._status)

    def cpu_seconds(self) -> float:
        times = self._status.cpu_times()
        return times.user + times.system

    def kill(self) -> None:
        """Without waiting, since freeing gigabytes takes a while. The fork server reaps it."""
        with suppress(psutil.NoSuchProcess):
            self._status.kill()
        self.pipe.close()


def _passed(subject: Subject, amount: str, kind: str) -> str:
    setting = f"LOGITD_MAX_{subject}_{kind}".upper()
    return (
        f"The {subject} needed more than {amount}, the most that {setting} allows. "
        "Use fewer rows or columns, or raise that setting."
    )


def _serve(pipe: Connection, log_level: str, niceness: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches all; the parent decides.
    follow_parent(lambda: os._exit(1))
    os.nice(niceness)
    configure_logs(log_level)
    with suppress(EOFError, ConnectionError):
        pipe.send(None)
        while True:
            _answer(pipe, *pipe.recv())
            gc.collect()  # While nobody waits. It seldom runs during a call.


def _answer(pipe: Connection, function: Callable[..., Any], args: Any, calls_back: bool) -> None:
    def callback(value: Any) -> Any:
        try:
            pipe.send((False, value))
            return _unwrapped(pipe.recv())
        except (EOFError, ConnectionError):  # The parent has died.
            os._exit(1)

    extra = [callback] if calls_back else []
    pipe.send((True, _outcome(function, *args, *extra)))


def _unwrapped(outcome: Any) -> Any:
    if isinstance(outcome, Refusal):
        raise outcome
    return outcome


def _outcome(function: Callable[..., Any], *args: Any) -> Any:
    try:
        with refusing_full_disk():
            return function(*args)
    except Refusal as refusal:
        return refusal
    except MemoryError:
        return Refusal("out_of_memory", "The machine ran out of memory. Use fewer rows or columns.")
    except Exception:
        _log.exception("work in a child process failed")
        return Refusal("internal_error", "This is a fault in logitd. The server's log has more.")
