"""Whether the dev server serves the app that we assume, and under which base."""

import re
from contextlib import closing
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from urllib.parse import urljoin, urlsplit

from landing.authoring.live.rules.protocol import UNREACHABLE
from landing.authoring.live.rules.records import Roots
from landing.errors import SetupError


def checked(url: str) -> str:
    url = url if "://" in url else f"http://{url}"
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    except ValueError:
        pass
    how = "Give the address that the dev server prints, such as http://localhost:5173."
    raise SetupError("bad-url", f"{url} is no address of a dev server.", how)


def bases(*paths: str) -> list[str]:
    """Each folder on the way to these pages, shortest first."""
    folders = (
        f"{path}/"[: slash.end()] for path in paths for slash in re.finditer("/", f"{path}/")
    )
    return sorted({each for each in folders if "//" not in each}, key=len)[:8]


def find_base(url: str, roots: Roots, proof: str, page: str = "") -> str | None:
    """None if it answers, and does not have the probe. Raises OSError if it does not answer."""

    def has_probe(base: str) -> bool:
        return proof.encode() in _get(url, f"{base}{roots.previews}/probe.json")[0]

    if base := next(filter(has_probe, tried := bases(urlsplit(url).path, page)), None):
        return base
    moved_to = urlsplit(_get(url, "/")[1]).path  # Vite sends you on to its base.
    return next(filter(has_probe, (each for each in bases(moved_to) if each not in tried)), None)


def unreachable(roots: Roots, url: str) -> dict[str, str]:
    return {
        "code": UNREACHABLE,
        "message": f"The dev server does not have {url}, so it does not serve {roots.app}.",
        "next": "Run `landing live stop`, and then `landing live DIR --url URL` for the right app.",
        "root": str(roots.app),
        "url": url,
    }


def url_of(url: str, roots: Roots) -> str:
    return urljoin(url, f"{bases(urlsplit(url).path)[-1]}{roots.previews}/probe.json")


def _get(url: str, path: str) -> tuple[bytes, str]:
    """The start of the body, and where it redirects to. No redirect is followed."""
    parts = urlsplit(url)
    kind = HTTPSConnection if parts.scheme == "https" else HTTPConnection
    try:
        with closing(kind(parts.hostname or "", parts.port, timeout=60)) as connection:
            connection.request("GET", path, headers={"Accept": "application/json"})
            reply = connection.getresponse()
            return reply.read(1000), reply.getheader("Location", "")
    except (HTTPException, UnicodeError) as error:
        raise OSError(error) from error
