import json
import logging

from logitd.logs import JsonFormatter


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
