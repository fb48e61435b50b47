"""The ASGI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import cast

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute

from logitd.api.middleware.gateway import Gateway
from logitd.api.middleware.problems import handle_error
from logitd.api.routes import (
    aliases,
    datasets,
    drift,
    effects,
    exports,
    jobs,
    models,
    open_inference,
    operations,
    pages,
    pictures,
    predict,
    train,
)
from logitd.api.service import Service, running
from logitd.errors import Refusal
from logitd.store.store import process_store

# Routes are tried in this order, so the busiest come first.
_RESOURCES = (
    predict,
    open_inference,
    train,
    jobs,
    models,
    effects,
    pictures,
    drift,
    aliases,
    exports,
    datasets,
    operations,
    pages,
)


@asynccontextmanager
async def _lifespan(_: FastAPI) -> AsyncIterator[dict[str, Service]]:
    async with running(process_store()) as service:
        yield {"service": service}


def create_app() -> Gateway:
    """Settings come from the environment, and the database must have been migrated."""
    app = FastAPI(
        title="logitd",
        summary="Logistic regression as a web service",
        version=version("logitd"),
        lifespan=_lifespan,
        openapi_url=None,
        redirect_slashes=False,
        separate_input_output_schemas=False,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=dict.fromkeys(
            [Refusal, RequestValidationError, Exception], handle_error
        ),
        # Its spans and logs would carry queries and exception messages, which hold users' values.
        telemetry={"tracing": False, "logs": False, "metrics": False},
    )
    for resource in _RESOURCES:
        app.include_router(resource.router)
    routes = [cast(APIRoute, route) for each in _RESOURCES for route in each.router.routes]
    return Gateway(app, routes, predict.READERS | open_inference.READERS)
