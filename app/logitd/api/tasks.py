"""The work of heavy requests. It runs in helper processes, so it imports nothing of the web."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from logitd.exports.document import export_document, import_document
from logitd.model.describe import coefficient_table
from logitd.model.drift.report import drift_report
from logitd.model.model import Model
from logitd.schemas.bodies import EvaluateOptions, ExportOptions
from logitd.schemas.datasets import ColumnType, Profile
from logitd.schemas.limits import Limits
from logitd.schemas.models import CoefficientQuery, ModelInfo, Report
from logitd.schemas.params import TrainParams
from logitd.schemas.pictures import BoundaryDrawing
from logitd.schemas.reports.drift import Drift
from logitd.schemas.reports.statistics import Evaluation
from logitd.serving.checks import (
    TABLE_KEYS,
    Schema,
    field_names,
    refuse_unknown,
    split_json,
    validate,
)
from logitd.store.files.checksums import recording_checksums
from logitd.store.files.files import refusing_deleted
from logitd.store.files.folders import flushing_ahead
from logitd.store.packed import Draft, Packed, TableSource, pack
from logitd.training.inputs.spill import Spill
from logitd.training.validation.against import Rival

# What only helpers need is imported where it is used, which keeps the API process small.


def json_fields(path: Path, schema: type[Schema], query: dict[str, Any]) -> tuple[Schema, set[str]]:
    """The fields of a JSON body, and which of `rows`, `X` and `y` it has."""
    fields, table = split_json(path.read_bytes())
    refuse_unknown(fields, [*field_names(schema), *TABLE_KEYS])
    return validate(schema, query | fields), set(table)


def read(source: TableSource, folder: Path, limits: Limits) -> Draft:
    from logitd.tables.reading import read_table

    shutil.rmtree(folder, ignore_errors=True)  # An earlier try may have been stopped halfway.
    with (
        refusing_deleted(source.path),
        flushing_ahead(source.path, folder),
        recording_checksums(source.path, folder),
    ):
        table = read_table(source.path, folder, source.options, limits, source.filename)
    return Draft(source.path, folder, table.profile, source.filename, source.options)


def read_for_training(
    source: TableSource, folder: Path, params: TrainParams, limits: Limits
) -> Draft:
    draft = read(source, folder, limits)
    check_training(draft.profile, params, limits)
    return draft


def profile_stack(stored: Mapping[str, str], types: Mapping[str, ColumnType]) -> Profile:
    """`stored` has each dataset's profile as JSON, which is quicker to send than its objects."""
    from logitd.tables.profiling.stacked import stacked_profile

    profiles = {id: Profile.model_validate_json(profile) for id, profile in stored.items()}
    return stacked_profile(profiles, types)


def check_stack(stored: Mapping[str, str], params: TrainParams, limits: Limits) -> None:
    check_training(profile_stack(stored, params.types), params, limits)


def check_training(profile: Profile, params: TrainParams, limits: Limits) -> None:
    from logitd.training.inputs.request import check_request

    check_request(profile, params, limits)


def evaluate(
    model: Model,
    source: TableSource,
    limits: Limits,
    options: EvaluateOptions,
    rival: Rival | None,
    spill: Spill,
) -> Evaluation:
    from logitd.training.validation import evaluation

    with refusing_deleted(source.path):
        return evaluation.evaluate(
            model, source.path, source.options, limits, options, rival, spill
        )


def drift(model: Model, source: TableSource, limits: Limits) -> Drift:
    from logitd.model.prediction.files import count_file

    with refusing_deleted(source.path):
        return drift_report(model, count_file(model, source.path, source.options, limits).counts())


def coefficients(model: Model, query: CoefficientQuery) -> bytes:
    return msgspec.json.encode(coefficient_table(model, query))


def effects(model: Model) -> bytes:
    from logitd.model.effects.listing import effects_of

    return effects_of(model).model_dump_json().encode()


def boundary(
    model: Model, ranked: list[str], rows: list[dict[str, Any]], drawing: BoundaryDrawing
) -> str:
    from logitd.plots.boundary import boundary_svg

    return boundary_svg(model, ranked, rows, drawing)


def export(model: Model, report: bytes, description: bytes, options: ExportOptions) -> bytes:
    if options.format == "sql":
        from logitd.exports.sql import export_sql

        return export_sql(model, options.dialect, options.table, options.keep).encode()
    if options.format == "onnx":
        from logitd.exports.onnx import export_onnx

        return export_onnx(model)
    if options.format == "scorecard":
        from logitd.exports.scorecard import export_scorecard

        return export_scorecard(model)
    if options.format == "html":
        from logitd.exports.html import export_html

        info = ModelInfo.model_validate_json(description)
        return export_html(model, Report.model_validate_json(report), info)
    return export_document(model, Report.model_validate_json(report))


def unpack_export(path: Path, limits: Limits) -> Packed:
    return pack(*import_document(path.read_bytes(), limits))
