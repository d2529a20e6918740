"""The manual names what exists, and its examples load."""

import ast
import re
from pathlib import Path
from typing import get_args

import click
import pytest

from landing.entrypoints.cli import cli
from landing.entrypoints.cli.index import COMMANDS
from landing.model.events import HoldReason, RejectReason
from landing.policy.tables import parse_policy
from landing.wiring import EVENTS

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def commands_of(group, name="landing"):
    for word in group.list_commands(None):
        command = group.get_command(None, word)
        yield f"{name} {word}", command
        if isinstance(command, click.Group):
            yield from commands_of(command, f"{name} {word}")


def code_in(text):
    return re.findall(r"(?s)```.*?```|`.*?`", text)


def undocumented(text):
    """Only code that spells the whole command counts: `landing pause`, and not `pause`."""
    code = "\n".join(code_in(text))
    return [name for name, _ in commands_of(cli) if not re.search(rf"\b{name}(?![\w-])", code)]


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def problem_codes():
    """Those that the source spells out, for `status` and for `doctor`."""
    for file in [*ROOT.glob("landing/**/*.py"), *ROOT.glob("deploy/**/*.py")]:
        for call in (n for n in ast.walk(ast.parse(file.read_text())) if isinstance(n, ast.Call)):
            name = getattr(call.func, "id", None)
            codes = [
                each.value for each in call.keywords if (name, each.arg) == ("Problem", "code")
            ]
            codes += call.args[1:2] if name in ("problem", "warning") else []
            yield from (code.value for code in codes if isinstance(code, ast.Constant))


def test_every_event_is_documented():
    page = (ROOT / "docs/events.md").read_text()
    assert [kind.type for kind in EVENTS if f"`{kind.type}`" not in page] == []


def test_every_command_is_documented():
    assert undocumented("".join(page.read_text() for page in PAGES)) == []
    assert "landing pause" in undocumented("`pause`, or landing pause, or `landing pause-all`")


def test_every_problem_has_its_cure():
    cells = re.findall(r"(?m)^\| (`.*?) \|", (ROOT / "docs/problems.md").read_text())
    codes = {*problem_codes(), *get_args(HoldReason), *get_args(RejectReason)}

    assert {"crash-loop", "idle-glob"} < codes
    assert codes - set(re.findall(r"`(.*?)`", " ".join(cells))) == set()


def test_the_readme_leads_to_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


@each_page
def test_a_pages_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"


@each_page
def test_a_pages_commands_and_policies_are_real(page):
    text = page.read_text()
    code = "\n".join(code_in(text))
    assert set(re.findall(r"(?m)(?:`|^|\$ )landing ([a-z][a-z-]+)", code)) <= COMMANDS.keys()
    for example in re.findall(r"```toml\n(.*?)```", text, re.DOTALL):
        parse_policy(example.encode())
