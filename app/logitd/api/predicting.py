"""Where a prediction is made: in the event loop if it is quick, and otherwise in a helper."""

from collections.abc import Callable
from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response

from logitd.api.requests.bodies import RequestBody
from logitd.api.requests.callers import in_helper
from logitd.api.responses import JSON_TYPE, file_response, json_response
from logitd.api.routes.parameters import REF_MEANING
from logitd.api.service import service_of
from logitd.errors import Refusal
from logitd.serving.scoring import PredictionInput, SavedBody, score_to_file
from logitd.serving.served import ServedModel

InputReader = Callable[[Request, bytes], PredictionInput | None]
"""Takes a request with its whole body. None leaves the request to its endpoint."""


def predict_immediately(request: Request, rows: PredictionInput) -> bytes | None:
    """None if the answer would have to wait: for the model, or for a helper."""
    ref = _reference(request, rows.model)
    served = service_of(request).models.cached(ref) if rows.model in (None, ref) else None
    return _quick_answer(request, rows, served) if served else None


async def predict(request: Request, rows: PredictionInput) -> Response:
    if answer := _quick_answer(request, rows, await requested_model(request, rows.model)):
        return json_response(answer)
    async with service_of(request).scratch() as folder:
        _, file = await predict_in_helper(request, rows, folder, size=0)
        return file_response(file, JSON_TYPE)


def _quick_answer(request: Request, rows: PredictionInput, served: ServedModel) -> bytes | None:
    if not rows.is_quick(served):
        return None
    answer = rows.answer(served, service_of(request).monitor.tally(served))
    assert isinstance(answer, bytes)
    return answer


async def predict_body(
    request: Request, body: RequestBody, parse: Callable[[bytes], PredictionInput]
) -> Response:
    """A large body, and its answer, never pass through this process's memory."""
    if (text := await body.small()) is not None:
        return await predict(request, parse(text))
    await check_model_in_path(request)
    async with service_of(request).scratch() as folder:
        saved = SavedBody(folder / "body", parse)
        await body.save(saved.path)
        _, answer = await predict_in_helper(request, saved, folder, saved.path.stat().st_size)
        return file_response(answer, JSON_TYPE)


async def predict_in_helper(
    request: Request, rows: PredictionInput | SavedBody, folder: Path, size: int
) -> tuple[str, Path]:
    """The model's id, and the file that holds the answer."""
    found: list[ServedModel] = []

    async def find(given: str | None) -> ServedModel:
        found.append(await requested_model(request, given))
        return found[-1]

    target = folder / "answer"
    answer, counts = await in_helper(request, score_to_file, rows, target, size=size, callback=find)
    # Only now, since a helper may be refused halfway, or be stopped and start again.
    service_of(request).monitor.tally(served := found[-1]).add_counts(counts)
    return served.id, answer


async def check_model_in_path(request: Request) -> None:
    """So that a wrong reference is refused before a long upload."""
    if request.path_params:
        await requested_model(request)


async def requested_model(request: Request, given: str | None = None) -> ServedModel:
    models, ref = service_of(request).models, _reference(request, given)
    served = await models.get(ref)
    if given not in (None, ref) and (await models.get(given)).id != served.id:
        raise Refusal("invalid_parameter", "The path and `model` name different models. Send one.")
    return served


def _reference(request: Request, given: str | None) -> str:
    """What the path names, by a reference or a name and a version; or else `given`."""
    if ref := ":".join(request.scope["path_params"].values()) or given:
        return ref
    raise Refusal("invalid_parameter", f"`model` is required. {REF_MEANING}")
