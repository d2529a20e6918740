"""The same documents as `--json` gives, and a status code for each error."""

from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from deploy.model.problems import Problem
from eventstore import Frozen, codec
from landing.errors import LaneError, RefusedError, SetupError
from landing.lane.errors import as_lane_error

LARGEST_BODY = 4 * 1024 * 1024

_STATUS = {
    401: ("token-needed",),
    403: ("wrong-role", "operator-only", "cross-site"),
    404: ("not-found", "unknown-landing", "unknown-deploy", "unknown-job"),
    405: ("wrong-method",),
    413: ("body-too-large",),
    500: ("internal-error", "system-error", "git-failed", "git-missing"),
    503: (
        *("store-unavailable", "store-damaged", "store-missing", "store-moved"),
        *("store-too-old", "store-too-new"),
    ),
}
_STATUS_OF = {code: status for status, codes in _STATUS.items() for code in codes}
_SEE_THE_API = "GET /openapi.json describes the API."


class ErrorView(Frozen):
    error: Problem


ERRORS: dict[int | str, dict[str, Any]] = {
    "default": {"model": ErrorView, "description": "A cause, and the next step."}
}


class Reply(Response):
    """FastAPI's own writer fails on a path that is not UTF-8."""

    media_type = "application/json"

    def render(self, content: object) -> bytes:
        return codec.dumps(content).encode()


def refusal(error: LaneError) -> Reply:
    status = _STATUS_OF.get(error.code, 409 if isinstance(error, RefusedError) else 400)
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    return Reply(error.document, status, headers)


def too_large() -> SetupError:
    return SetupError(
        "body-too-large",
        f"The body is larger than {LARGEST_BODY // 2**20} MiB.",
        "Commit a change of this size on a branch, and submit that.",
    )


async def explain(request: Request, error: Exception) -> Reply:
    match error:
        case RequestValidationError():
            return refusal(_malformed(error))
        case HTTPException():
            reply = refusal(_unrouted(request, error))
            reply.headers.update(error.headers or {})
            return reply
    return refusal(as_lane_error(error))


def _malformed(error: RequestValidationError) -> SetupError:
    faults = [f"{'.'.join(map(str, each['loc']))[:100]}: {each['msg']}" for each in error.errors()]
    in_body = any(each["loc"][0] == "body" for each in error.errors())
    hint = "Send a JSON object, with Content-Type: application/json. " if in_body else ""
    return SetupError("usage", f"{'; '.join(faults[:5])}.", f"{hint}{_SEE_THE_API}")


def _unrouted(request: Request, error: HTTPException) -> SetupError:
    path = request.scope["path"][:200]
    match error.status_code:
        case 404:
            return SetupError("not-found", f"There is nothing at {path}.", _SEE_THE_API)
        case 405:
            return SetupError("wrong-method", f"{path} takes no {request.method}.", _SEE_THE_API)
        case 413:
            return too_large()
    return SetupError("usage", f"{error.detail}.", _SEE_THE_API)
