"""What the service says of itself."""

from functools import cache

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from rebalance.api import spec
from rebalance.jobs.problems import ServiceError
from rebalance.models.jobs import Health, MethodInfo, MethodList
from rebalance.operations import OPERATIONS

router = APIRouter(tags=["service"])


@router.get("/v1/methods")
async def list_methods() -> MethodList:
    """The resampling methods and their fields."""
    return method_list()


@cache
def method_list() -> MethodList:
    return MethodList(
        methods=[
            MethodInfo(
                name=operation.name.removeprefix("resample/"),
                family=operation.family,
                summary=operation.summary,
                tasks=list(operation.tasks),
                params=operation.params.model_json_schema(),
            )
            for operation in OPERATIONS.values()
            if operation.family
        ]
    )


@router.get("/healthz")
async def get_health() -> Health:
    """Answers for as long as the server runs."""
    return Health(status="ok")


@router.get("/readyz", responses=spec.problems(503))
async def get_readiness(request: Request) -> Health:
    """Answers 200 once the workers are warm, and while the database answers. Jobs sent before then are queued."""
    service = request.app.state.service
    service.queue.check_open()
    if not service.engine.ready:
        raise ServiceError("warming_up", "The workers are warming up.")
    return Health(status="ready")


@router.get("/metrics", response_class=PlainTextResponse)
async def get_metrics() -> Response:
    """Metrics for Prometheus."""
    return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)
