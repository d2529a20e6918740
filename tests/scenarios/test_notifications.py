import json
from datetime import UTC, datetime, timedelta

import pytest

from eventstore import Store, StoreUnavailableError
from landing.lane import subscriptions
from landing.notify import problems as problem_watch
from landing.wiring import loop_of, open_lane
from tests.support.project import PATHS, until
from tests.support.resident import resident

pytest_plugins = ["tests.deploy.fixtures"]

RATE = """
[[check]]
name = "rate"
run = "grep -q 20 shop/tax.py"
"""
BROKEN = {"shop/tax.py": "RATE = 0\n"}


class Inbox:
    """A notify command that keeps what it gets. `first` is shell that runs before it."""

    def __init__(self, project):
        self.folder = project.folder

    def policy(self, first="", timeout=60):
        script = f'cd "{self.folder}"; notice=$(cat); {first}\nprintf "%s\\n" "$notice" >> inbox'
        return f"[notify]\ncommand = {json.dumps(script)}\ntimeout = {timeout}\n"

    def notices(self):
        file = self.folder / "inbox"
        return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []

    def news(self):
        return [(each["kind"], each["reason"]) for each in self.notices()]


@pytest.fixture
def inbox(project):
    return Inbox(project)


def problems(project):
    return [each.code for each in project.status().problems]


def test_each_rejection_and_hold_is_told_once_and_nothing_else_is(project, inbox):
    project.start(RATE + inbox.policy())
    project.land("sound", {"README.md": "Fine.\n"})
    broken = project.land("broken", BROKEN)
    assert project.land("empty", {}).reason == "no-change"
    held = project.land("unsafe", {"SAFETY.md": "None.\n"})
    project.cli("reject", held.id)
    project.run()
    project.cli("rebuild")
    project.run()

    assert inbox.news() == [
        ("rejected", "check-failed"),
        ("held", "protected-path"),
        ("rejected", "by-operator"),
    ]
    first = inbox.notices()[0]
    assert first["id"] == project.events("landing-rejected")[0].position
    assert first["landings"] == [project.cli("show", broken.id, "--json").json]
    assert first["text"].startswith("Landing 2 (broken) is rejected. The check rate failed")


def test_a_hold_that_the_lanes_own_retries_meet_again_is_told_once(project, inbox):
    project.start(RATE + inbox.policy(), paths='[python]\ninterpreter = "gone/python"\n')
    held = project.land("any", {"shop/tax.py": "RATE = 20  # still\n"})
    project.run()
    assert (len(project.events("landing-held")), len(inbox.news())) == (2, 1)

    project.cli("retry", held.id)
    project.run()

    assert inbox.news() == [("held", "no-verdict")] * 2


def test_a_rollback_is_told(project, inbox):
    project.start(inbox.policy() + "[deploy]\n")
    landing = project.land("core", {"shop/tax.py": "RATE = 21\n"})
    deploy = project.cli("deploy", "next", "--json").json["id"]
    project.cli("deploy", "report", deploy, "failed")
    project.run()

    [notice] = inbox.notices()
    assert (notice["kind"], notice["reason"]) == ("rolled-back", "reported")
    assert [(each["id"], each["state"]) for each in notice["landings"]] == [
        (landing.id, "rolled-back")
    ]


def test_what_happened_while_the_policy_had_no_command_is_not_told(project, inbox):
    project.start(RATE)
    project.land("before", BROKEN)
    project.commit({"landing.toml": PATHS + RATE + inbox.policy()})
    project.land("during", {"SAFETY.md": "None.\n"})
    project.commit({"landing.toml": PATHS + RATE})
    project.land("between", {"shop/tax.py": "RATE = 1\n"})
    project.commit({"landing.toml": PATHS + RATE + inbox.policy()})
    project.run()

    assert {each["landings"][0]["branch"] for each in inbox.notices()} == {"during"}


def test_a_verdict_in_the_tick_that_first_sees_the_command_is_told(project, inbox):
    project.start(RATE)
    with loop_of(project.lane, once=True) as loop:
        loop.tick()
        project.commit({"landing.toml": PATHS + RATE + inbox.policy()})
        project.submit("unsafe", {"SAFETY.md": "None.\n"})
        loop.run()

    assert inbox.news() == [("held", "protected-path")]


def test_a_notice_that_fails_waits_in_status_and_lets_others_by(project, inbox):
    fussy = 'case "$notice" in *check-failed*) test -e mended || exit 3;; esac'
    project.start(RATE + inbox.policy(fussy))
    project.land("broken", BROKEN)
    project.land("unsafe", {"SAFETY.md": "None.\n"})

    assert inbox.news() == [("held", "protected-path")]
    assert problems(project) == ["notify-failed"]
    assert "exited with 3" in project.status().problems[0].message
    assert len(project.events("backlog-delayed")) == 1

    (project.folder / "mended").touch()
    project.run()

    assert inbox.news()[1:] == [("rejected", "check-failed")]
    assert problems(project) == []


def test_a_resident_lane_tries_again_by_itself(project, inbox, monkeypatch):
    monkeypatch.setattr(subscriptions, "FIRST_REST", 0.01)
    project.start(inbox.policy("test -e tried || { touch tried; exit 1; }"))
    project.submit("unsafe", {"SAFETY.md": "None.\n"})

    with loop_of(project.lane) as loop:
        until(lambda: (loop.tick(), inbox.notices())[1])

    assert inbox.news() == [("held", "protected-path")]


def test_a_command_that_hangs_is_ended_at_its_limit(project, inbox):
    project.start(inbox.policy("sleep 600", timeout=0.2))
    project.land("unsafe", {"SAFETY.md": "None.\n"})

    assert "ran out of time" in project.status().problems[0].message


def test_a_slow_command_holds_nothing_up_and_a_kill_loses_no_notice(project, inbox):
    project.start(inbox.policy("test -e started || { touch started; sleep 600; }", timeout=900))
    project.submit("unsafe", {"SAFETY.md": "None.\n"})
    lane = project.spawn("run")
    until((project.folder / "started").exists)

    sound = project.submit("sound", {"README.md": "Fine.\n"})
    until(lambda: project.show(sound).succeeded)
    lane.kill()
    lane.wait()
    assert inbox.news() == []
    project.run()

    assert inbox.news() == [("held", "protected-path")]


def test_python_is_the_policys_and_the_lanes_variables_arrive(project, inbox, monkeypatch):
    monkeypatch.setenv("HOOK", str(project.folder / "inbox"))
    script = "import os, sys, pytest; open(os.environ['HOOK'], 'a').write(sys.stdin.read())"
    project.start('[notify]\ncommand = ["python", "tell.py"]\n', {"tell.py": script})
    project.land("unsafe", {"SAFETY.md": "None.\n"})

    assert inbox.news() == [("held", "protected-path")]


def test_a_missing_interpreter_does_not_silence_the_notice_about_it(project, inbox):
    project.start(RATE + inbox.policy(), paths='[python]\ninterpreter = "gone/python"\n')
    project.land("any", {"shop/tax.py": "RATE = 20  # still\n"})

    assert inbox.news() == [("held", "no-verdict")]


@pytest.fixture
def rewritten(project, inbox, monkeypatch):
    """A switch for one problem, which takes a landing off trunk or puts it back."""
    monkeypatch.setattr(problem_watch, "STEADY", 0)
    project.start(inbox.policy())
    before = project.trunk()
    project.land("sound", {"README.md": "Fine.\n"})
    after = project.trunk()
    return lambda on: project.git("reset", "-q", "--hard", before if on else after)


def test_a_problem_is_told_once_when_it_begins_and_once_when_it_clears(project, inbox, rewritten):
    rewritten(True)
    project.run()
    project.cli("rebuild")
    project.run()
    [problem] = project.status().problems
    rewritten(False)
    project.run()
    project.run()

    assert inbox.news() == [("problem", "trunk-rewritten"), ("cleared", "trunk-rewritten")]
    assert inbox.notices()[0]["text"] == f"{problem.message} {problem.next}"


def test_a_problem_that_passes_at_once_is_not_told(project, inbox, rewritten, monkeypatch):
    monkeypatch.setattr(problem_watch, "STEADY", 600)
    with loop_of(project.lane) as loop:
        for on in (True, False):
            rewritten(on)
            loop.tick()

    assert project.events("problem-began") == []


def test_a_problem_that_keeps_coming_back_floods_nobody(project, inbox, rewritten):
    with loop_of(project.lane) as loop:
        for on in (True, False) * 10:
            rewritten(on)
            loop.tick()
    later = datetime.now(UTC) + timedelta(hours=1)
    with open_lane(project.path, now=lambda: later) as lane, loop_of(lane, once=True) as loop:
        loop.run()

    kinds = [kind for kind, _ in inbox.news()]
    assert kinds in (["problem", "cleared"] * times for times in (2, 3))


def test_a_stalled_lane_says_so_by_the_last_policy_that_it_could_read(project, inbox, rewritten):
    with resident(project):
        until(project.lane.store.has_leader)
        project.submit("unsafe", {"SAFETY.md": "None.\n"})
        until(inbox.news)
        project.commit({"landing.toml": "[nonsense"})

        until(lambda: ("problem", "invalid-policy") in inbox.news())


def test_a_problem_is_told_while_nothing_can_be_recorded(project, inbox, rewritten, monkeypatch):
    def full(*_):
        raise StoreUnavailableError("store-unavailable", "The disk is full.", "Make room.")

    with loop_of(project.lane) as loop:
        loop.tick()
        rewritten(True)
        with monkeypatch.context() as patch:
            patch.setattr(Store, "write", full)
            loop.tick()
            loop.tick()
        assert inbox.news() == [("problem", "trunk-rewritten")]
        loop.tick()
    rewritten(False)
    project.run()

    assert inbox.news() == [("problem", "trunk-rewritten"), ("cleared", "trunk-rewritten")]


def test_a_crash_loop_is_told(agent, project, inbox, monkeypatch):
    monkeypatch.setattr(problem_watch, "STEADY", 0)
    agent.start(
        code="def before(): first_time('v1') or sys.exit(1)", tables=inbox.policy(), watch=0
    )

    agent.ask("POST", "/exit?1")
    until(lambda: "crash-loop" in agent.problems())
    project.run()
    project.run()

    assert inbox.news().count(("problem", "crash-loop")) == 1
