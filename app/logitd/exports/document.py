"""The JSON export: a stored model with its report, which imports again."""

import json

import msgspec
from pydantic import ValidationError

from logitd.errors import Refusal
from logitd.model.describe import feature_infos
from logitd.model.model import Model
from logitd.model.storage import decode, dump_model, invalid_model, load_model
from logitd.schemas.limits import Limits
from logitd.schemas.models import Report


class _Document(msgspec.Struct):
    report: msgspec.Raw


def export_document(model: Model, report: Report) -> bytes:
    return dump_model(model, report=msgspec.Raw(report.model_dump_json()))


def import_document(data: bytes, limits: Limits) -> tuple[Model, Report]:
    model = load_model(data)
    _check_limits(model, limits)
    try:
        report = Report.model_validate_json(bytes(decode(data, _Document).report), strict=True)
    except ValidationError as error:
        fault = error.errors(include_url=False)[0]
        place = ".".join(map(str, ("report", *fault["loc"])))
        raise invalid_model(f"{fault['msg']} at `{place}`") from None
    if not _is_finite(report):
        raise invalid_model("the report holds a number that is not finite")
    # What callers are told about a model must be true of the model that answers them.
    facts = {
        "classes": list(model.classes),
        "positive_class": model.positive_class,
        "threshold": model.shown_threshold,
        "features": feature_infos(model.encoder),
    }
    return model, report.model_copy(update={"summary": report.summary.model_copy(update=facts)})


def _is_finite(report: Report) -> bool:
    try:
        json.dumps(report.model_dump(), allow_nan=False)
    except ValueError:
        return False
    return True


def _check_limits(model: Model, limits: Limits) -> None:
    counts = {
        "columns": len(model.encoder.features),
        "classes": len(model.classes),
        "terms": model.encoder.width,
        "polynomial_terms": model.encoder.product_terms,
    }
    for name, count in counts.items():
        if count > (limit := getattr(limits, f"max_{name}")):
            detail = (
                f"The model has {count:,} {name.replace('_', ' ')}, and this server's limit is "
                f"{limit:,} (LOGITD_MAX_{name.upper()})."
            )
            raise Refusal("limit_exceeded", detail)
