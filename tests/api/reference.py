"""The tables of docs/reference.md that come from the code. Run this module to write them."""

import json
import re
from pathlib import Path

from pydantic import ByteSize

from logitd.api.app import create_app
from logitd.api.routes.pages import document_of
from logitd.schemas.bodies import (
    EvaluateOptions,
    ExportOptions,
    ScoreFields,
    TableFields,
    TrainSources,
)
from logitd.schemas.datasets import ReadOptions
from logitd.schemas.params import TrainParams
from logitd.schemas.problems import CODES
from logitd.serving.wording import accepted
from logitd.settings import Settings

PAGE = Path(__file__).parents[2] / "docs" / "reference.md"
MARKED_TABLE = re.compile(r"(<!-- generated: (\w+) -->\n)(?:\|.*\n)*")


def routes():
    yield "Route", "Scope", "Query", "Does"
    for path, operations in document_of(create_app().app)["paths"].items():
        for method, operation in operations.items():
            scope = operation["security"][0]["key"][0] if operation["security"] else "open"
            query = [
                each["name"] if each["schema"].get("type") == "object" else f"`{each['name']}`"
                for each in operation.get("parameters", [])
                if each["in"] == "query"
            ]
            yield f"`{method.upper()} {path}`", scope, ", ".join(query), operation["description"]


def fields(model, without=()):
    yield "Field", "Takes", "Default", "Meaning"
    schema = model.model_json_schema()
    for name, field in model.model_fields.items():
        if name not in without:
            takes = accepted(schema["properties"][field.alias or name], schema.get("$defs", {}))
            yield (
                f"`{field.alias or name}`",
                re.sub("'([^']+)'", r"`\1`", takes),
                default(field),
                field.description,
            )


def settings():
    yield "Variable", "Default", "Meaning"
    for name in sorted(Settings.model_fields, key=lambda name: name.startswith("max_")):
        field = Settings.model_fields[name]
        yield f"`LOGITD_{name.upper()}`", default(field), field.description


def errors():
    yield "Status", "Code", "Meaning"
    for code, (status, title) in CODES.items():
        yield str(status), f"`{code}`", title


def default(field):
    value = None if field.default_factory else field.default
    if isinstance(value, ByteSize):
        return f"`{value.human_readable().replace('.0', '')}`"
    if value in (None, [], {}):
        return ""
    return f"`{value if isinstance(value, str | Path) else json.dumps(value)}`"


TABLES = {
    "routes": routes,
    "training": lambda: fields(TrainParams),
    "retraining": lambda: fields(TrainSources),
    "reading": lambda: fields(TableFields),
    "predicting": lambda: fields(ScoreFields, without=ReadOptions.model_fields),
    "evaluating": lambda: fields(EvaluateOptions),
    "exporting": lambda: fields(ExportOptions),
    "settings": settings,
    "errors": errors,
}


def markdown(rows):
    header, *body = rows
    lines = [header, ["---"] * len(header), *body]
    return "".join(
        f"| {' | '.join(cell.replace('|', '&#124;') for cell in row)} |\n" for row in lines
    )


def refreshed(page):
    return MARKED_TABLE.sub(lambda found: found[1] + markdown(TABLES[found[2]]()), page)


if __name__ == "__main__":
    PAGE.write_text(refreshed(PAGE.read_text()))
