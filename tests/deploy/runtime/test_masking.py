"""One masker serves checks, releases and git."""

import json
from urllib.parse import quote_plus

import pytest

from deploy.runtime.masking import mask, secrets_in


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("no postgres://app:hunter2@db/app here", "no postgres://***@db/app here"),
        ("redis://:p@ss@host:1/2", "redis://***@host:1/2"),
        ("amqp://ada:a/b+c=@host", "amqp://***@host"),
        ("'https://token@host/shop.git'", "'https://***@host/shop.git'"),
        ("redis://host?password=x&db=1", "redis://host?password=***&db=1"),
    ],
)
def test_the_credentials_of_any_url_are_masked(text, shown):
    assert mask(text) == shown


@pytest.mark.parametrize(
    "text",
    [
        "git@host:shop.git",
        "http://localhost:5173/@vite/client",
        "http://[::1]:80/users/@me",
        "https://host?to=ada@example.org",
        '{"url":"http://host:80","to":"ada@example.org"}',
        "connect(password=password)",
    ],
)
def test_what_only_looks_like_credentials_stays(text):
    assert mask(text) == text


def test_secrets_are_known_by_name_and_by_their_place_in_a_url():
    variables = {
        "API_KEY": "sword",
        "LONGER_KEY": "swordfish",
        "DATABASE": "postgres://app:open%20sesame@db/app",
        "CERT": "first\nsecond",
        "USE_TOKEN": "false",
        "MODE": "testing",
    }

    said = mask("swordfish, open sesame, second, false, testing", secrets_in(variables, ["CERT"]))

    assert said == "***, ***, ***, false, testing"


@pytest.mark.parametrize("show", [repr, json.dumps, quote_plus])
def test_a_secret_is_masked_as_programs_escape_it(show):
    secret = "p\u00e4ss\\w'rd"

    assert mask(show(secret), secrets_in({"DB_PASS": secret})).strip('"') == "***"
