import re
from pathlib import Path
from typing import get_args

import logitd
from logitd.model.features.base import WarningCode
from logitd.training.diagnostics import CHECKS
from logitd.training.inputs.request import WHY_LEFT_OUT
from tests.api.reference import MARKED_TABLE, PAGE, TABLES, refreshed

SOURCE = "\n".join(path.read_text() for path in Path(logitd.__file__).parent.rglob("*.py"))


def first_column(heading):
    section = PAGE.read_text().partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    return set(re.findall(r"^\| `(\w+)` \|", section, re.MULTILINE))


def test_routes_parameters_settings_and_errors_are_as_in_the_code():
    page = PAGE.read_text()
    assert {found[2] for found in MARKED_TABLE.finditer(page)} == set(TABLES)
    assert page == refreshed(page), "run `python -m tests.api.reference`"


def test_every_warning_is_listed():
    written = re.findall(r'(?:Notice\(\s*code=|"code": )"(\w+)"', SOURCE)
    codes = {*written, *get_args(WarningCode), *WHY_LEFT_OUT, *(code for _, code in CHECKS)}
    assert first_column("Warnings") == codes


def test_every_metric_is_listed(http):
    families = re.findall(r"^# TYPE (\w+)", http.get("/metrics").text, re.MULTILINE)
    assert first_column("Metrics") == set(families)
