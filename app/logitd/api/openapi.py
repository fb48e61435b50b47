"""The parts of the OpenAPI document that FastAPI cannot see.

Routes read large bodies themselves, and the gateway checks keys and words the errors.
"""

from typing import Any

from pydantic import BaseModel, Field, create_model

from logitd.api.middleware.access import required_scope
from logitd.api.middleware.problems import problem_type
from logitd.schemas.bodies import InlineTable
from logitd.schemas.problems import Problem

Json = dict[str, Any]

_COMPONENT = "#/components/schemas/{model}"
_BYTES = {"type": "string", "format": "binary"}


def _schema(model: type[BaseModel]) -> Json:
    return model.model_json_schema(ref_template=_COMPONENT)


def json_content(model: type[BaseModel], example: Json) -> Json:
    return {"application/json": {"schema": _schema(model), "example": example}}


def form_content(fields: type[BaseModel], name: str) -> Json:
    file = Field(None, description="The file.", json_schema_extra={"format": "binary"})
    form = create_model(f"{name}Form", __base__=fields, file=(str, file))
    return {"multipart/form-data": {"schema": _schema(form)}}


def table_content(fields: type[BaseModel], name: str, example: Json) -> Json:
    """The three ways to send a table with `fields`."""
    body = create_model(f"{name}Body", __base__=(InlineTable, fields))
    return json_content(body, example) | form_content(fields, name) | RAW_CONTENT


RAW_CONTENT = {"application/octet-stream": {"schema": _BYTES}}


def takes(content: Json, parameters: list[Json] | None = None, required: bool = True) -> Json:
    """For `openapi_extra`."""
    body = {"required": required, "content": content}
    return {"requestBody": body, "parameters": parameters or []}


def gives(*media_types: str) -> dict[int | str, Json]:
    """For `responses`."""
    return {200: {"content": {kind: {"schema": {"type": "string"}} for kind in media_types}}}


def parameter(place: str, name: str, description: str, example: Any, **schema: Any) -> Json:
    return {
        "in": place,
        "name": name,
        "description": description,
        "required": place == "path",
        "schema": {"type": "string", "examples": [example], **schema},
    }


def complete(document: Json) -> Json:
    schemas = document["components"]["schemas"]
    for name in ("HTTPValidationError", "ValidationError"):
        schemas.pop(name, None)
    schemas["Problem"] = _schema(Problem)
    document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            scope = required_scope(method.upper(), path)
            operation["security"] = [{"key": [scope]}] if scope else []
            _name_bodies(operation, schemas)
            _add_request_id(operation)
            _add_problems(operation["responses"], problem_type(path))
    return document


def _name_bodies(operation: Json, schemas: Json) -> None:
    for content in operation.get("requestBody", {}).get("content", {}).values():
        schema = dict(content["schema"])
        if "title" in schema:
            schemas.update(schema.pop("$defs", {}))
            schema["properties"] = {k: _unsent(v) for k, v in schema["properties"].items()}
            schemas[schema["title"]] = schema
            content["schema"] = {"$ref": _COMPONENT.format(model=schema["title"])}


def _unsent(field: Json) -> Json:
    """Generated clients send each `default`, but sending a field is a choice of its own here."""
    return {"x-default" if key == "default" else key: value for key, value in field.items()}


def _add_request_id(operation: Json) -> None:
    """openapi-python-client writes broken code for several bodies with no optional parameter."""
    if len(operation.get("requestBody", {}).get("content", {})) > 1:
        header = parameter("header", "X-Request-Id", "Repeated in the answer and the log.", "a1")
        operation["parameters"] = [*operation.get("parameters", []), header]


def _add_problems(responses: Json, media_type: str) -> None:
    responses.pop("422", None)
    content = {media_type: {"schema": {"$ref": _COMPONENT.format(model="Problem")}}}
    responses["4XX"] = {"description": "The request is refused.", "content": content}
    responses["5XX"] = {"description": "The server cannot answer now.", "content": content}
