"""Finding likely secrets in text. What is found can be compared and placed, but not read."""

import hashlib
import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

_BY_SHAPE = {
    "a private key": rb"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,9}-----[\s\S]{0,120}?[\w+/]{16}",
    "an AWS key": rb"(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    "a GitHub token": rb"gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,}",
    "a GitLab token": rb"glpat-[\w-]{20,}",
    "a Google key": rb"AIza[\w-]{35}|GOCSPX-[\w-]{20,}",
    "a model provider's key": rb"sk-[\w-]{0,60}?[A-Za-z0-9]{20}[\w-]*|sk-(?:ant|proj)-[\w-]{32,}"
    rb"|(?:hf_|gsk_|r8_|xai-|pplx-)[A-Za-z0-9]{30,}",
    "a registry's token": rb"npm_[A-Za-z0-9]{36}|pypi-AgE[\w-]{50,}",
    "a Stripe key": rb"[rs]k_live_[A-Za-z0-9]{16,}",
    "a Slack token": rb"(?:xox[abeprs]|xapp)-\d[\w-]{16,}",
    "a Telegram token": rb"(?:bot\d|\d)\d{7,9}:AA[\w-]{32,}",
    "a webhook": rb"hooks\.slack\.com/services/T\w+/B\w+/\w{20,}"
    rb"|discord(?:app)?\.com/api/webhooks/\d+/[\w-]{40,}",
    "a signed token": rb"eyJ[\w-]{10,500}\.eyJ[\w-]{10,4000}\.[\w-]{20,}",
}
_BY_PLACE = {
    "a password in a URL": (rb"://[^\s:/@\"']{1,100}:([^\s/@\"'${}<>]{10,200})@", 3.0),
    "a key or password": (
        rb"(?i:(?:api|access|secret|private|auth)[_-]?key|token|secret|passw(?:or)?d|bearer)"
        rb"(?:[\"']?[ \t]{0,9}(?:: ?str ?)?[:=][ \t]{0,9}[\"']?|(?<=[Bb]earer) )"
        rb"([\w+/=!@#%^&*~-]{16,200})(?![\w.(\[])",
        3.5,
    ),
}
"""What stands there counts if it has letters and digits, and this many bits a character."""
_PATTERNS = [
    *((kind, re.compile(rb"(%b)" % shape), 0) for kind, shape in _BY_SHAPE.items()),
    *((kind, re.compile(place), bits) for kind, (place, bits) in _BY_PLACE.items()),
]
_MADE_UP = re.compile(rb"(?i)example|changeme|placeholder|dummy|fake|your|x{6}|^[a-z_-]+\d{0,3}$")


@dataclass(frozen=True)
class Secret:
    kind: str
    """For a sentence: "an AWS key"."""
    line: int
    digest: bytes


def secrets_in(text: bytes) -> Iterator[Secret]:
    """Each distinct one, once. Binary content has none."""
    seen: set[bytes] = set()
    for kind, pattern, bits in [] if b"\0" in text else _PATTERNS:
        line, counted = 1, 0
        for found in pattern.finditer(text):
            value, starts_a_word = found[1], not text[found.start() - 1 : found.start()].isalnum()
            if value not in seen and (_is_random(value, bits) if bits else starts_a_word):
                seen.add(value)
                line, counted = line + text.count(b"\n", counted, found.start()), found.start()
                yield Secret(kind, line, hashlib.sha256(value).digest())


def _is_random(value: bytes, bits: float) -> bool:
    shares = [count / len(value) for count in Counter(value).values()]
    is_mixed = re.search(rb"\d", value) and re.search(rb"[A-Za-z]", value)
    is_varied = -sum(share * math.log2(share) for share in shares) >= bits
    return bool(is_mixed) and is_varied and not _MADE_UP.search(value)
