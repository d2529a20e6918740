"""Who may do what. Tokens travel in a header and never in a cookie, so no page can borrow one."""

import ipaddress
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, Any
from urllib.parse import urlsplit

from fastapi import Depends, Request
from fastapi.security import HTTPBearer
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from landing.admin import tokens
from landing.admin.tokens import Role
from landing.entrypoints.http.replies import LARGEST_BODY, refusal, too_large
from landing.errors import LaneError, RefusedError
from landing.lane.context import Lane

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}
_OPEN = ("/", "/api/session", "/healthz", "/openapi.json")
"""These tell nothing about the repository. The page needs them in order to ask for a token."""


@dataclass(frozen=True)
class Access:
    lane: Lane
    private: bool
    """Whether even a reader on this machine needs a token."""
    closing: Callable[[], bool]

    def role_of(self, request: Request) -> Role | None:
        scheme, _, offered = request.headers.get("authorization", "").partition(" ")
        return tokens.role_of(self.lane, offered.strip()) if scheme.lower() == "bearer" else None

    def may_read(self, request: Request) -> bool:
        return (not self.private and _is_local(request)) or self.role_of(request) is not None


async def _access(request: Request) -> Access:
    access: Access = request.app.state.access
    return access


async def _lane(access: "TheAccess") -> Lane:
    return access.lane


TheAccess = Annotated[Access, Depends(_access)]
ToRead = Annotated[Lane, Depends(_lane)]
_BEARER = HTTPBearer(auto_error=False, description="From `landing token ROLE`.")


def _only(*roles: Role) -> Any:
    """The lane, for a caller who holds one of these roles."""

    def lane_for(
        request: Request, access: TheAccess, _: Annotated[object, Depends(_BEARER)]
    ) -> Lane:
        role = access.role_of(request)
        if role not in roles:
            raise RefusedError(
                "operator-only" if roles == ("operator",) else "wrong-role",
                f"The {role}'s token does not allow this.",
                f"It needs the token of the {' or the '.join(roles)}.",
            )
        return replace(access.lane, caller=replace(access.lane.caller, is_agent=role == "agent"))

    return Depends(lane_for)


ForAgents = Annotated[Lane, _only("agent", "operator")]
ForOperators = Annotated[Lane, _only("operator")]
ForSupervisors = Annotated[Lane, _only("supervisor")]
ForDeployers = Annotated[Lane, _only("supervisor", "operator")]


class AccessMiddleware:
    """Stands before every route, so that none can be left open and no stranger's body is read."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        objection = self._objection(Request(scope)) if scope["type"] == "http" else None
        await (refusal(objection) if objection else self._app)(scope, receive, send_guarded)

    def _objection(self, request: Request) -> LaneError | None:
        path, reads = request.scope["path"], request.method in ("GET", "HEAD")
        if _from_another_site(request) and not (reads and path == "/"):
            next_step = "Open the lane's own page, or call the API from a program."
            return RefusedError(
                "cross-site", "Another site's page may not use the lane.", next_step
            )
        if int(request.headers.get("content-length", 0)) > LARGEST_BODY:
            return too_large()
        if reads and (
            path in _OPEN or path.startswith("/static/") or self._access.may_read(request)
        ):
            return None
        if self._access.role_of(request) is None:
            offered = "authorization" in request.headers
            return RefusedError(
                "token-needed",
                "That token is not this lane's." if offered else "This needs a token.",
                "Get one from `landing token ROLE`, and send `Authorization: Bearer TOKEN`.",
            )
        return None


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _is_local(request: Request) -> bool:
    """Any other name was given by a proxy, or by a site that has pointed its name at loopback."""
    if "forwarded" in request.headers or "x-forwarded-for" in request.headers:
        return False
    try:
        return is_loopback(urlsplit(f"//{request.headers.get('host', '')}").hostname or "")
    except ValueError:
        return False


def _from_another_site(request: Request) -> bool:
    """Another port of this machine is another site too: it may well be the agent's."""
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("origin")
    return origin is not None and origin.partition("://")[2] != request.headers.get("host")
