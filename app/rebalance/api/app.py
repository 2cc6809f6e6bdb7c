"""Puts the routes together. `python -m rebalance.api.app` prints the OpenAPI spec."""

import json
from functools import cache
from typing import Any

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException

from rebalance import __version__
from rebalance.api import dataset_routes, job_routes, page_routes, service_routes, spec
from rebalance.api.access import Access
from rebalance.api.errors import on_invalid_parameter, on_routing_error
from rebalance.api.gate import Gate
from rebalance.api.operation_routes import add_operation_routes
from rebalance.jobs.service import Service

DESCRIPTION = (
    "Rebalances class-imbalanced tables. Every computing POST is a job: the call waits for it, "
    "or with `Prefer: respond-async` answers 202 at once."
)


def create_app(service: Service) -> FastAPI:
    app = _routes()
    app.state.service = service
    app.add_middleware(Gate, access=Access(service.settings))
    return app


def _routes() -> FastAPI:
    app = FastAPIOffline(
        title="rebalance",
        version=__version__,
        description=DESCRIPTION,
        redoc_url=None,
        redirect_slashes=False,
        # Swagger UI would otherwise send the spec's address to an online validator.
        swagger_ui_parameters={"validatorUrl": None, "showExtensions": True, "defaultModelsExpandDepth": -1},
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={HTTPException: on_routing_error, RequestValidationError: on_invalid_parameter},
    )
    add_operation_routes(app)
    for module in (job_routes, dataset_routes, service_routes, page_routes):
        app.include_router(module.router)

    generate = app.openapi

    @cache
    def openapi() -> dict[str, Any]:
        return spec.complete(generate())

    app.openapi = openapi  # type: ignore[method-assign]
    return app


if __name__ == "__main__":
    print(json.dumps(_routes().openapi(), indent=1))
