"""Logs: one JSON object a line on standard error, with none of the users' values."""

import json
import logging
import sys
import threading
import traceback
import warnings
from datetime import UTC, datetime

# Every record has these; anything else came through `extra`. uvicorn adds the coloured twin.
STANDARD_ATTRIBUTES = {*vars(logging.makeLogRecord({})), "message", "color_message"}

_log = logging.getLogger("logitd")


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
            # asyncio quotes exceptions on the lines after the first.
            "message": record.getMessage().partition("\n")[0],
            **{k: v for k, v in vars(record).items() if k not in STANDARD_ATTRIBUTES},
        }
        if record.exc_info and record.exc_info[1]:
            entry |= _without_message(record.exc_info[1])
        return json.dumps(entry, default=str)


def _without_message(error: BaseException) -> dict[str, object]:
    """What was raised and where. The message may quote a cell."""
    frames = traceback.extract_tb(error.__traceback__)
    return {
        "exception": type(error).__name__,
        "traceback": [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames],
    }


def configure_logs(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    _log.setLevel(level.upper())
    # Python's own hooks print messages, and not as JSON.
    warnings.showwarning = _log_warning
    threading.excepthook = lambda raised: _log_uncaught(raised.exc_value)
    sys.unraisablehook = lambda raised: _log_uncaught(raised.exc_value)


def _log_warning(
    message: object,
    category: type[Warning],
    filename: str,
    lineno: int,
    file: object = None,
    line: object = None,
) -> None:
    _log.warning(category.__name__, extra={"place": f"{filename}:{lineno}"})


def _log_uncaught(error: BaseException | None) -> None:
    _log.error("nothing caught an exception", exc_info=error)
