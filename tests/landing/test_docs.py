"""The manual names what exists, and its examples load."""

import ast
import re
from pathlib import Path
from typing import get_args

import click
import pytest

from deploy.model.events import ContentFault, HostFault
from landing.entrypoints.cli import cli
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
    """A table that is headed by a command has its subcommands in the first column."""
    code = re.findall(r"(?s)```.*?```|`.*?`", text)
    for group, rows in re.findall(r"(?m)^\| `(landing \w+)` \|.*\n\|-.*\n((?:\|.*\n)+)", text):
        cells = " ".join(re.findall(r"(?m)^\| (.*?) \|", rows))
        code += [f"`{group} {each}`" for each in re.findall(r"`(.*?)`", cells)]
    return code


def undocumented(text):
    """Only code that spells the whole command counts: `landing pause`, and not `pause`."""
    code = "\n".join(code_in(text))
    return [name for name, _ in commands_of(cli) if not re.search(rf"\b{name}(?![\w-])", code)]


def unreal(text):
    """The commands and flags in its code that `landing` does not have."""
    commands = dict(commands_of(cli))
    calls = re.findall(r"(?m)(?:`|^|\$ )(landing [a-z][^`#\n]*)", "\n".join(code_in(text)))
    for call in calls:
        words = re.findall(r"[\w-]+", re.sub(r"'.*?'|\".*?\"", "", call))
        command = commands.get(" ".join(words[:2]))
        if isinstance(command, click.Group) and words[2:]:
            command = command.commands.get(words[2], command.commands.get("start"))
        if command is None:
            yield call
            continue
        flags = {flag for each in command.params for flag in (*each.opts, *each.secondary_opts)}
        yield from (w for w in words if w.startswith("--") and w not in {*flags, "--", "--help"})


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def problem_codes():
    """Those that the source spells out, for `status`, for `doctor` and on the page."""
    needs = ROOT / "landing/entrypoints/http/static/views/overview/needs.js"
    yield from re.findall(r'code: "(.*?)"', needs.read_text())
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


def test_a_made_up_command_or_flag_is_noticed():
    text = "`landing halt`, `landing deploy halt`, `landing submit 'a --b' --wait --force`"
    assert list(unreal(text)) == ["landing halt", "landing deploy halt", "--force"]


def test_every_problem_has_its_cure():
    cells = re.findall(r"(?m)^\| (`.*?) \|", (ROOT / "docs/problems.md").read_text())
    kinds = (HoldReason, RejectReason, ContentFault, HostFault)
    codes = {*problem_codes(), *(code for kind in kinds for code in get_args(kind))}
    codes -= {"interrupted"}  # It is no problem: the restart is simply made again.

    assert {"crash-loop", "idle-glob", "agent-down"} < codes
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
    assert list(unreal(text)) == []
    for example in re.findall(r"```toml\n(.*?)```", text, re.DOTALL):
        parse_policy(example.encode())
