"""The samples are put together here, so that this file holds no likely secret itself."""

import pytest

from landing.guards.rules.secrets import secrets_in

RANDOM = "Zq8" + "xT3vLm9Kp2Wd7Rb4" + "Nc6Yh1Gf5Js0EuAo" + "iV8tXe3D"


@pytest.mark.parametrize(
    "line",
    [
        f'client = OpenAI("sk-{RANDOM}")',
        f"ANTHROPIC=sk-ant-api03-{RANDOM[:12]}_{RANDOM[:12]}-{RANDOM[:12]}",
        f"aws: AKIA{RANDOM[:16].upper()}",
        f"https://ghp_{RANDOM[:36]}@github.com/a/b",
        f"https://api.telegram.org/bot1234567890:AA{RANDOM[:33]}/send",
        f"-----BEGIN OPENSSH {'PRIVATE'} KEY-----\r\n{RANDOM}",
        f"DATABASE_URL=postgres://ada:{RANDOM[:14]}@db/memory",
        f"WEATHER_API_KEY={RANDOM[:32]}",
        f'{{"botToken": "{RANDOM[:24]}"}}',
        f"aws_secret_access_key = {RANDOM[:20]}/{RANDOM[20:39]}",
        f'api_key: str = "{RANDOM[:20]}"',
        f"curl -H 'Authorization: Bearer {RANDOM}'",
    ],
)
def test_a_secret_is_found_once_with_its_line_and_is_not_kept(line):
    [secret] = secrets_in(f"# Settings\n\n{line}\n".encode())
    assert secret.line == 3
    assert RANDOM[:12].lower() not in repr(secret).lower()


@pytest.mark.parametrize(
    "line",
    [
        'api_key = os.environ["OPENAI_API_KEY"]',
        "OPENAI_API_KEY=sk-...",
        "API_KEY=your-api-key-goes-here-123",
        "token = self.tokenizer_v2_for_models.next()",
        "postgres://user:${PASSWORD}@db/app postgres://postgres:postgres@localhost",
        "a risk-assessment-of-internationalization and sk-learn-is-a-library-for-python",
        f'"integrity": "sha512-{RANDOM}{RANDOM}=="',
        f'if line == "-----BEGIN RSA {"PRIVATE"} KEY-----":',
        f"\0sk-{RANDOM}",
    ],
)
def test_what_only_speaks_of_a_secret_is_not_one(line):
    assert list(secrets_in(line.encode())) == []
