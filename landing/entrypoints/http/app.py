"""The routes, the page and who may use them, as one application."""

from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from landing.entrypoints.http import deploys, events, jobs, landings, lane
from landing.entrypoints.http.access import Access, AccessMiddleware
from landing.entrypoints.http.replies import ERRORS, LARGEST_BODY, explain
from landing.lane.errors import EXPECTED

_STATIC = Path(__file__).with_name("static")


def create_app(access: Access) -> FastAPI:
    app = FastAPI(
        title="Landing Lane",
        version=version("landing-lane"),
        description=f"Every write needs a token. A body may hold {LARGEST_BODY // 2**20} MiB.",
        docs_url=None,  # both of FastAPI's viewers load their scripts from outside
        redoc_url=None,
        redirect_slashes=False,
        responses=ERRORS,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.access = access
    for module in (lane, landings, deploys, jobs, events):
        app.include_router(module.router)
    app.add_api_route("/", _page, methods=["GET", "HEAD"], include_in_schema=False)
    app.mount("/static", StaticFiles(directory=_STATIC))
    for kind in (*EXPECTED, HTTPException, RequestValidationError, Exception):
        app.add_exception_handler(kind, explain)
    # AccessMiddleware refuses a declared length in our own words; this counts an undeclared one.
    app.add_middleware(RequestBodyLimitMiddleware, LARGEST_BODY)
    app.add_middleware(AccessMiddleware, access)
    return app


async def _page() -> FileResponse:
    return FileResponse(_STATIC / "index.html")
