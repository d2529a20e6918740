"""The command line's JSON, exit codes and errors."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from landing.entrypoints.cli.index import COMMANDS
from tests.support.checks import Tally, check
from tests.support.project import LANDING, SHOP, landing, until
from tests.support.resident import resident


def refusal(reply):
    assert all(reply.json["error"][key] for key in ("code", "message", "next"))
    return reply.code, reply.error


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command):
    assert f"landing {command}" in landing(command, "--help").out


def test_a_landing_has_the_documented_keys(project):
    project.start().branch("tune", {"prompts/system.md": "Be kind.\n"})
    planned = project.cli("plan", "tune", "--json").json
    assert (list(planned), planned["verification"]["verdict"]) == (["verification", "deploy"], None)
    assert [each.type for each in project.events()] == ["lane-initialised"]

    queued = project.cli("submit", "tune", "--agent", "ada", "--json").json
    assert (queued["id"], queued["state"], queued["done"], queued["merged"]) == (
        1,
        "queued",
        False,
        None,
    )
    status = project.cli("run", "--once", "--json").json
    [landed] = status["landings"]

    assert landed == project.cli("show", 1, "--json").json == project.cli("wait", 1, "--json").json
    assert status["trunk"] == {"branch": "main", "commit": landed["merged"]}
    assert (status["live"], status["deploy"], status["problems"]) == (None, None, [])
    assert (landed["agent"], landed["branch"], landed["deploy"]) == ("ada", "tune", None)
    assert landed["verification"]["paths"] == [{"path": "prompts/system.md", "class": "hot"}]
    skipped = {
        "name": "tests",
        "outcome": "skipped",
        "reason": "policy",
        "tests": [],
        "failures": [],
    }
    assert landed["verification"]["checks"][0].items() >= skipped.items()


def test_wait_exits_by_the_landing(project):
    project.start(Tally(project.folder).check())
    changes = {"fine": {"shop/a": ""}, "bad": {"shop/b": "BAD"}, "held": {"SAFETY.md": ""}}
    for name, files in changes.items():
        project.branch(name, files)
    under_way = project.cli("submit", "fine", "--wait", "--timeout", 0, "--json")
    assert (under_way.code, "not running" in under_way.json["next"]) == (4, True)

    with resident(project):
        assert [project.cli("submit", name, "--wait").code for name in changes] == [0, 1, 3]


def test_status_lists_the_open_landings_then_the_twenty_latest(project):
    project.start("")
    for n in range(1, 25):
        project.submit(
            f"b{n}", {f"docs/{n}": ""} if n != 2 else {"SAFETY.md": ""}, agent=f"a{n % 2}"
        )
    project.run()

    def listed(*options):
        return [each["id"] for each in project.cli("status", "--json", *options).json["landings"]]

    assert listed() == [2, *range(24, 4, -1)]
    assert listed("--agent", "a1") == list(range(23, 0, -2))


def test_events_are_json_lines_that_can_be_resumed_and_followed(project):
    project.start("").land("work", {"shop/a": ""})
    lines = [json.loads(line) for line in project.cli("events").out.splitlines()]
    assert [each["position"] for each in lines] == list(range(1, len(lines) + 1))
    assert list(lines[0]) == ["position", "stream", "type", "at", "data"]
    assert lines[0]["at"].endswith("Z")

    follower = project.spawn("events", "--after", len(lines), "--follow", stdout=subprocess.PIPE)
    project.cli("pause")
    with follower.stdout:
        assert json.loads(follower.stdout.readline())["type"] == "lane-paused"


def test_logs_page_without_loss_and_are_safe_on_a_terminal(project):
    noise = r"printf 'é€\033[2J%.0s' $(seq 300); ! test -e shop/a"
    project.start(check("lint", noise)).land("work", {"shop/a": ""})
    whole, pages, offset = project.cli("logs", 1, "--json").json["text"], [], 0
    while offset is not None:
        page = project.cli("logs", 1, "--json", "--limit", 1000, "--offset", offset).json
        pages, offset = [*pages, page["text"]], page["next_offset"]

    assert "".join(pages) == whole
    assert len(pages) > 1
    assert "é€" in whole
    assert "\033" not in project.cli("logs", 1).out


def test_a_rejection_fits_in_about_two_kilobytes(project):
    tests = "import pytest, shop.tax\n@pytest.mark.parametrize('n', range(80))\n"
    tests += "def test_rate(n):\n    assert shop.tax.RATE == 20, 'why ' * 500\n"
    project.start(files={**SHOP, "tests/test_tax.py": tests}).land(
        "bad", {"shop/tax.py": "RATE = 1\n"}
    )
    failure = project.cli("show", 1, "--json").json["failure"]

    assert len(json.dumps(failure)) < 2200
    assert len(project.cli("wait", 1).out) < 2200
    assert (failure["failures"][0]["file"], failure["failures"][0]["line"]) == (
        "tests/test_tax.py",
        4,
    )
    assert (failure["more_failures"], failure["retry_can_help"]) == (77, False)
    assert "tests/test_tax.py" in failure["reproduce"]


def test_show_tells_why_and_keeps_users_text_as_text(project):
    title = "[red]loud[/red] \033[2J"
    project.start().branch("work", {"shop/receipt.py": "TITLE = 'Thanks'\n"}, title=title)
    project.land("work", agent="[bold]")
    story, status = project.cli("show", 1).out, project.cli("status").out

    assert "tier 3, set by shop/receipt.py (core)" in story
    assert "shop/receipt.py → tests/test_receipt.py" in story
    assert "[red]loud[/red] \\x1b[2J" in story
    assert "[bold]" in status


def test_plan_and_submit_warn_of_uncommitted_work(project):
    project.start("").git("checkout", "-q", "-b", "work")
    project.commit({"shop/a": ""})
    project.write({"shop/forgotten.py": ""})

    assert "shop/forgotten.py" in project.cli("plan", "--json").json["verification"]["warnings"][0]
    assert "shop/forgotten.py" in project.cli("submit", "--json").json["warnings"][0]


def test_a_branch_beats_a_tag_of_the_same_name(project):
    commit = project.start("").branch("work", {"shop/a": ""})
    project.git("tag", "work", "main")

    assert project.cli("submit", "work", "--json").json["commit"] == commit


def test_the_lane_is_found_from_a_subfolder_a_worktree_or_the_environment(project, monkeypatch):
    project.start("").submit("work", {"shop/a": ""})
    for folder in (project.path / "shop", project.folder / "bench"):
        monkeypatch.chdir(folder)
        assert landing("show", 1).code == 0
    monkeypatch.chdir(project.folder)
    assert refusal(landing("status", "--json")) == (2, "not-a-repository")
    monkeypatch.setenv("LANDING_REPO", str(project.path))
    assert landing("submit", "work", "--json").json["id"] == 1


def test_many_processes_submit_at_once_and_none_is_lost_or_doubled(project):
    project.start("")
    for n in range(3):
        project.branch(f"b{n}", {f"docs/{n}": ""})

    def submit(n):
        command = [*LANDING, "-C", project.path, "submit", f"b{n % 3}", "--json"]
        return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["id"]

    with ThreadPoolExecutor(6) as pool:
        assert sorted(pool.map(submit, range(6))) == [1, 1, 2, 2, 3, 3]


def test_status_and_submit_load_nothing_heavy(project):
    project.start().branch("work", {"shop/a": ""})
    heavy = {"git", "networkx", "alembic", "rich", "psutil", "fastapi", "tree_sitter", "celery"}
    script = (
        "import sys; from landing.entrypoints.cli import run\n"
        "assert run(['status', '--json']) == run(['submit', 'work', '--json']) == 0\n"
        f"assert not (loaded := {heavy} & sys.modules.keys()), loaded"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=project.path).returncode == 0


def test_a_repositorys_own_packages_do_not_shadow_ours(project):
    theirs = {f"{name}/__init__.py": "raise SystemExit(9)" for name in ("landing", "deploy")}
    project.start("", theirs)
    script = shutil.which("landing", path=os.path.dirname(sys.executable))
    env = {**os.environ, "PYTHONPATH": str(project.path)}

    assert subprocess.run([script, "status"], cwd=project.path, env=env).returncode == 0


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["submit", "nowhere"], (2, "unknown-ref")),
        (["plan", "main:README.md"], (2, "unknown-ref")),
        (["plan", "^main"], (2, "unknown-ref")),
        (["show", "7"], (2, "unknown-landing")),
        (["show", str(10**30)], (2, "unknown-landing")),
        (["submit", "--after", "7"], (2, "unknown-landing")),
        (["submit", "--priority", str(10**30)], (2, "bad-priority")),
        (["show", "seven"], (2, "usage")),
        (["sumbit"], (2, "usage")),
    ],
)
def test_a_wrong_call_gets_a_named_error(project, arguments, expected):
    assert refusal(project.start("").cli(*arguments, "--json")) == expected
    assert project.status().landings == ()


def test_an_unrelated_history_is_refused(project):
    project.start("").git("checkout", "-q", "--orphan", "stranger")
    project.commit({"other": ""}, "Unrelated")

    assert refusal(project.cli("submit", "--json")) == (1, "unrelated-history")


def test_a_resident_lane_reports_its_progress(project):
    project.start("").submit("work", {"shop/a": ""})
    project.spawn("run")

    assert until(lambda: "Landed on trunk" in (project.folder / "process-0.log").read_text())
