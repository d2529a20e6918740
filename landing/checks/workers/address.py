"""Broker and git URLs, which may hold passwords. Cheap to import."""

import re
from importlib.util import find_spec
from urllib.parse import parse_qs, urlsplit

from deploy.runtime.masking import mask, secrets_in
from landing.errors import SetupError

_SOCKET = "redis+socket"
_OPTIONS = {
    "redis": set(),
    "rediss": {"ssl_ca_certs", "ssl_cert_reqs", "ssl_certfile", "ssl_keyfile"},
    _SOCKET: {"virtual_host"},
}


def checked(broker: str) -> str:
    """Return a broker's URL, if it is one that this installation can use."""
    if not _is_redis(broker):
        raise SetupError(
            "invalid-broker",
            "The broker's URL is not that of a Redis server.",
            "Give redis://[:PASSWORD@]HOST[:PORT][/DB], rediss://... or redis+socket:///PATH, "
            "with any / ? # in the password percent-encoded.",
        )
    if not (find_spec("celery") and find_spec("redis")):
        raise SetupError(
            "extra-missing",
            "Running checks on workers needs Celery, which is not installed.",
            "Install landing-lane with its `celery` extra.",
        )
    return broker


def scrubbed(text: str, url: str) -> str:
    """Return a library's or a program's message without the password of the URL that it got."""
    return mask(text, secrets_in({"url": url}))


def for_celery(broker: str) -> str:
    """Return the URL with the server's certificate demanded, which Celery alone would not do."""
    parts = urlsplit(broker)
    if parts.scheme != "rediss" or "ssl_cert_reqs" in parse_qs(parts.query):
        return broker
    return f"{broker}{'&' if parts.query else '?'}ssl_cert_reqs=required"


def for_redis(broker: str) -> str:
    """Return Celery's URL as the Redis client spells it."""
    parts = urlsplit(broker)
    if parts.scheme != _SOCKET:
        return broker
    [database, *_] = parse_qs(parts.query).get("virtual_host", ["0"])
    return f"unix://{parts.netloc}{parts.path}?db={database}"


def _is_redis(broker: str) -> bool:
    try:
        parts = urlsplit(broker)
        if (
            parts.scheme not in _OPTIONS
            or not parse_qs(parts.query).keys() <= _OPTIONS[parts.scheme]
        ):
            return False
        if parts.scheme == _SOCKET:
            return parts.path.startswith("/") and not parts.hostname
        server = bool(parts.hostname) and parts.port != 0
        return server and re.fullmatch(r"/?[0-9]*", parts.path) is not None and not parts.fragment
    except ValueError:
        return False
