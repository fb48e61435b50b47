import json
import logging
import subprocess
import sys

from logitd.logs import JsonFormatter

UNHANDLED = """
import threading, warnings
from logitd.logs import configure_logs

class Faulty:
    def __del__(self):
        float("Quillhaven")

configure_logs("info")
warnings.warn("Quillhaven")
Faulty()
threading.Thread(target=float, args=["Quillhaven"]).start()
"""


def test_an_exception_is_logged_by_type_and_place_without_its_message():
    cell = "Quillhaven"
    try:
        float(cell)
    except ValueError as error:
        fields = {"msg": f"it failed\n{error}", "exc_info": (ValueError, error, None), "job": "j1"}
    line = JsonFormatter().format(logging.makeLogRecord(fields))
    entry = json.loads(line)
    assert cell not in line
    assert (entry["message"], entry["exception"], entry["job"]) == ("it failed", "ValueError", "j1")
    assert "test_logs.py" in entry["traceback"][0]


def test_warnings_and_uncaught_exceptions_are_logged_without_their_messages():
    log = subprocess.run([sys.executable, "-c", UNHANDLED], capture_output=True, text=True).stderr
    entries = [json.loads(line) for line in log.splitlines()]
    assert "Quillhaven" not in log
    assert [entry.get("exception") for entry in entries] == [None, "ValueError", "ValueError"]
    assert entries[0]["message"] == "UserWarning"
