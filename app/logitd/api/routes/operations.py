"""Probes, metrics and the caller's key."""

from fastapi import APIRouter
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.requests import Request
from starlette.responses import Response

from logitd.api import openapi
from logitd.api.middleware import metrics
from logitd.api.service import Serving
from logitd.schemas.bodies import Health
from logitd.schemas.keys import KeyInfo

router = APIRouter(tags=["Operations"])


@router.get("/health/live")
async def live() -> Health:
    """The process answers."""
    return Health()


@router.get("/health/ready")
def ready(service: Serving) -> Health:
    """The database answers too."""
    service.store.db.ping()
    return Health()


@router.get("/key")
async def get_key(request: Request, service: Serving) -> KeyInfo:
    """What the caller's key allows."""
    return service.access.describe(request)


@router.get("/metrics", response_class=Response, responses=openapi.gives("text/plain"))
def get_metrics(service: Serving) -> Response:
    """Requests and jobs, for Prometheus."""
    return Response(metrics.exposition(service.store), media_type=CONTENT_TYPE_PLAIN_0_0_4)
