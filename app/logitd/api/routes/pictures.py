"""A model's charts, as SVG. Few processes ever draw, so `plots` is imported where it is used."""

from asyncio import to_thread
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Query
from starlette.requests import Request
from starlette.responses import Response

from logitd.api import openapi, tasks
from logitd.api.reports import finding
from logitd.api.requests.callers import in_helper
from logitd.api.responses import SVG_TYPE, loss_picture, picture
from logitd.api.routes.effects import listed_effects
from logitd.api.routes.parameters import Ref
from logitd.api.service import Service, Serving
from logitd.errors import Refusal
from logitd.schemas.pictures import BoundaryDrawing, ComparedLossDrawing
from logitd.schemas.reports.curves import LossCurve
from logitd.schemas.reports.effects import Effect
from logitd.schemas.reports.statistics import ClassCurves, CurveKind
from logitd.serving import pools
from logitd.store import datasets, models
from logitd.tables.cells.cells import quoted

router = APIRouter(prefix="/models", tags=["Models"])

# `CurveSets`, with each class left unparsed.
_CURVE_SETS = msgspec.json.Decoder(dict[str, dict[str, msgspec.Raw] | None])
_DOTS = 600
_SVG: dict[str, Any] = {"response_class": Response, "responses": openapi.gives(SVG_TYPE)}

Kind = Annotated[CurveKind, Query(description="Which curve to draw.")]
Others = Annotated[
    list[str], Query(default_factory=list, max_length=20, description="More models to draw.")
]
DrawnClass = Annotated[str | None, Query(alias="class", description="Draw only this class.")]
Drawn = Annotated[str | None, Query(description="The effect. Default: the most important.")]
Columns = Annotated[
    list[str], Query(default_factory=list, description="Its columns, if two effects share a name.")
]


@router.get("/{ref}/loss.svg", **_SVG)
async def draw_loss(
    service: Serving, ref: Ref, drawing: Annotated[ComparedLossDrawing, Query()]
) -> Response:
    """The loss curve as a picture, alone or with other models'."""
    curves = {}
    for each in (ref, *drawing.compare):
        found = await to_thread(models.get, service.store, each)
        curve = LossCurve.model_validate_json(await finding(service, found.id, "loss"))
        curves[f"{found.fit.solver} {found.ref}"] = curve
    return await to_thread(loss_picture, curves, drawing)


@router.get("/{ref}/curves.svg", **_SVG)
async def draw_curves(
    service: Serving, ref: Ref, compare: Others, kind: Kind = "roc", label: DrawnClass = None
) -> Response:
    """One kind of curve as a picture, for the first classes or beside other models'."""
    from logitd.plots.curves import MOST_CLASSES, curves_svg

    found = [await to_thread(models.get, service.store, each) for each in (ref, *compare)]

    async def read(model: str, most: int) -> dict[str, ClassCurves | None]:
        return await pools.REPORTS.run(_class_curves, service, model, label, most)

    series = await read(found[0].id, 1 if compare else MOST_CLASSES)
    if compare:
        label = next(iter(series), "") if label is None else label
        marked = [m.ref + " (training rows)" * (not m.metrics.validation) for m in found]
        curves = [(await read(each.id, 1)).get(label) for each in found]
        series = dict(zip(marked, curves, strict=True))
    if label is not None and not any(series.values()):
        raise Refusal("not_found", f"There are no curves for the class {quoted(label)}.")
    return picture(await to_thread(curves_svg, kind, series))


def _class_curves(
    service: Service, model: str, label: str | None, most: int
) -> dict[str, ClassCurves | None]:
    """Of that class, or else of the first; on held-out rows, if there were any."""
    sets = _CURVE_SETS.decode(models.finding(service.store, model, "curves"))
    listed = sets["validation"] or sets["train"] or {}
    chosen = [each for each in listed if label in (None, each)][:most]
    return {each: ClassCurves.model_validate_json(bytes(listed[each])) for each in chosen}


@router.get("/{ref}/effects.svg", **_SVG)
async def draw_effect(
    request: Request,
    service: Serving,
    ref: Ref,
    columns: Columns,
    name: Drawn = None,
    label: DrawnClass = None,
) -> Response:
    """One effect as a picture."""
    from logitd.plots.effects import effect_svg

    model = await to_thread(models.get, service.store, ref)
    items = [
        each
        for each in (await listed_effects(request, service, model.id)).items
        if label in (None, each.class_) and name in (None, each.name)
        if columns in ([], each.columns)
    ]
    if not items:
        detail = "The model has no such effect, or none for that `class`. Its /effects lists them."
        raise Refusal("not_found", detail)
    own = [each for each in items if (each.name, each.columns) == (items[0].name, items[0].columns)]
    effects = (Effect.model_validate_json(each.as_json()) for each in own)
    return picture(await to_thread(lambda: effect_svg(list(effects), model.classes)))


@router.get("/{ref}/boundary.svg", **_SVG)
async def draw_boundary(
    request: Request, service: Serving, ref: Ref, drawing: Annotated[BoundaryDrawing, Query()]
) -> Response:
    """Where the label changes over two numeric features, with training rows, as a picture."""
    served = await service.models.get(ref)
    effects = await listed_effects(request, service, served.id)
    ranked = [column for each in effects.items for column in each.columns]
    rows = await pools.file_store().run(_training_rows, service, served.id)
    return picture(await in_helper(request, tasks.boundary, served.model, ranked, rows, drawing))


def _training_rows(service: Service, model: str) -> list[dict[str, Any]]:
    """The picture stands without them, if the dataset is gone."""
    own = models.get(service.store, model).datasets
    try:
        return datasets.spread(service.store, own[-1], _DOTS) if own else []
    except Refusal:
        return []
