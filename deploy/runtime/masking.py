"""What counts as a secret, and how it is kept out of all that is stored or shown."""

import json
import re
from collections.abc import Collection, Iterable, Mapping
from urllib.parse import quote, unquote

_SHORTEST = 4
_SECRET_NAME = re.compile(
    r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL|_(AUTH|PWD)$|(^|_)(PASS|PIN)$", re.IGNORECASE
)
# The user goes with the password, since it may be a token. A port and a path are neither.
_USER = re.compile(r'(://)([^\s"/:@[]{0,500}:(?!\d+/)[^\s"]{1,500}|[^\s"/?]{1,500})(?=@)')
_QUERY = re.compile(r'(://[^\s"]{0,500}?[?&]\w*password=)([^\s"&]{1,500})')


def secrets_in(variables: Mapping[str, str], also: Collection[str] = ()) -> list[str]:
    """The passwords in URLs, and the values whose name says secret or is in `also`."""
    values = [text for name, text in variables.items() if name in also or _SECRET_NAME.search(name)]
    everything = " ".join(variables.values())
    for _, credentials in (*_USER.findall(everything), *_QUERY.findall(everything)):
        password = credentials.split(":", 1)[-1]
        values += [password, unquote(password)]
    lines = {line.strip() for value in values for line in value.splitlines()}
    kept = (line for line in lines - {"true", "false"} if len(line) >= _SHORTEST)
    return sorted({form for line in kept for form in _as_printed(line)})


def mask(text: str, secrets: Iterable[str] = ()) -> str:
    """Return text without these secrets, and without the credentials of any URL."""
    return _QUERY.sub(r"\1***", _USER.sub(r"\1***", mask_known(text, secrets)))


def mask_known(text: str, secrets: Iterable[str]) -> str:
    """For a name that must go on working, such as a test's, where a URL is only an example."""
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, "***")
    return text


def _as_printed(secret: str) -> tuple[str, ...]:
    """As it is, and as a traceback, JSON or a URL would have it."""
    return secret, repr(secret)[1:-1], json.dumps(secret)[1:-1], quote(secret, "", errors="replace")
