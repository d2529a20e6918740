"""The manual names what exists, and its examples load."""

import re
from pathlib import Path

import pytest

from landing.entrypoints.cli.index import COMMANDS
from landing.policy.tables import parse_policy
from landing.wiring import EVENTS

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_every_event_is_documented():
    page = (ROOT / "docs/events.md").read_text()
    assert [kind.type for kind in EVENTS if f"`{kind.type}`" not in page] == []


def test_every_command_is_documented():
    manual = "".join(page.read_text() for page in PAGES)
    assert [name for name in COMMANDS if not re.search(rf"(`|landing ){name}\b", manual)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_commands_and_policies_are_real(page):
    text = page.read_text()
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []
    code = "\n".join(re.findall(r"(?s)```.*?```|`.*?`", text))
    assert set(re.findall(r"(?m)(?:`|^|\$ )landing ([a-z][a-z-]+)", code)) <= COMMANDS.keys()
    for example in re.findall(r"```toml\n(.*?)```", text, re.DOTALL):
        parse_policy(example.encode())
