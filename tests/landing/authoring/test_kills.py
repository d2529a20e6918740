"""Kills, cancels, and two who would drive one job."""

import json
import multiprocessing
import os
import signal
from contextlib import contextmanager

import psutil
import pytest

import landing.authoring.refactor.pipeline
import landing.checks.local.executor  # noqa: F401  Here, so that each fork starts warm.
from eventstore import Store
from tests.landing.authoring import scripted
from tests.landing.authoring.trial import AUTO, LARGER, Trial
from tests.support.project import Project
from tests.support.project import landing as command_line

ONE_AT_A_TIME = AUTO + "parallel = 1\n"


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_killed_request_blocks_until_an_operator_has_evidence(trial, project, monkeypatch):
    monkeypatch.setenv("OTHER_KEY", "not-for-authors")
    through_sh = f'command = "python -S author.py {trial.folder}; exit"\n'
    driver = trial.set_up(through_sh + ONE_AT_A_TIME).held_in_a_request()
    [request] = trial.heard()
    assert (request["env"]["LANDING_ROLE"], "OTHER_KEY" in request["env"]) == ("agent", False)
    assert (trial.job("resume").error, trial.job("show").code) == ("job-busy", 4)

    # With its guardian dead too, nothing but the resume can end the command's child.
    guardian = psutil.Process(request["pid"]).parent().parent()
    driver.send_signal(signal.SIGSTOP)
    guardian.kill()
    driver.kill()
    driver.wait()
    assert is_alive(request["pid"])
    assert "interrupted" in project.status().jobs[0].message
    job = trial.job("resume").json
    (trial.folder / "hold").unlink()

    assert (job["reason"], [each["id"] for each in job["requests"]]) == ("unknown-outcome", [1])
    assert (is_alive(request["pid"]), len(trial.heard())) == (False, 1)
    assert trial.give(request, {}).error == "not-asked"
    assert trial.job("resolve", 1, "completed", "--evidence", "A log.").error == "usage"
    assert trial.job("resolve", 1, "not-started", "--evidence", " ").error == "bad-evidence"
    with monkeypatch.context() as as_agent:
        as_agent.setenv("LANDING_ROLE", "agent")
        assert trial.job("resolve", 1, "not-started", "--evidence", "x").error == "operator-only"
        assert trial.job("approve").error == "operator-only"
    (file := trial.folder / "found.json").write_text(json.dumps(scripted.answer(request)))
    done = trial.job("resolve", 1, "completed", "--evidence", "A log.", "--answer", file)
    assert (done.code, [each["id"] for each in trial.heard()]) == (0, [1, 2, 3])


def test_a_policy_may_ask_again_and_a_command_that_fails_blocks(trial):
    trial.set_up(f'{trial.command}{ONE_AT_A_TIME}on_unknown = "ask-again"')
    driver = trial.held_in_a_request()
    driver.kill()
    driver.wait()
    (trial.folder / "hold").rename(trial.folder / "away")

    job = trial.job("resume").json

    assert (job["reason"], "no connection" in job["message"]) == ("author-unavailable", True)
    assert [each["id"] for each in trial.heard()] == [1, 1]


def test_a_cancel_stops_the_driver_and_leaves_a_users_branch_alone(trial, project):
    driver = trial.set_up(trial.command + ONE_AT_A_TIME).held_in_a_request()
    theirs = project.branch("landing-job-1", {"mine.txt": ""})

    job = trial.job("cancel").json

    assert (job["state"], driver.wait(60), is_alive(trial.heard()[0]["pid"])) == (
        "cancelled",
        1,
        False,
    )
    assert project.git("rev-parse", "landing-job-1", job["branch"]).split() == [
        theirs,
        job["commit"],
    ]
    assert trial.job("resume").json["state"] == "cancelled"


def _until_one_more_is_recorded(arguments, ends):
    """Run a command, and die just after its first write that is not the start of the drive."""
    write = Store.write

    @contextmanager
    def write_and_die(store):
        with write(store) as writer:
            before = writer.position()
            yield writer
            news = {each.event.type for each in writer.events(before)}
        if news - {"job-resumed", "request-resolved", "job-stopped"} and not (
            "request-sent" in news and ends.pop()
        ):
            os.kill(os.getpid(), signal.SIGKILL)

    Store.write = write_and_die
    os._exit(command_line(*arguments).code)


@pytest.mark.slow
def test_a_kill_after_every_recorded_step_comes_to_the_same_result(trial, tmp_path):
    forks = multiprocessing.get_context("forkserver")
    forks.set_forkserver_preload([__name__])
    calm = Trial(Project(tmp_path / "calm"))
    calm.set_up(calm.command + "parallel = 1", LARGER).start()
    while (expected := calm.job("approve").json)["state"] != "done":
        pass
    trial.set_up(trial.command + "parallel = 1", LARGER)

    step, kills = ["refactor", trial.spec()], 0
    while step:
        # A request that was found unsent is let through, or it would never be sent.
        arguments = ["-C", trial.project.path, *step], [False] * 9 + ["resolve" in step]
        process = forks.Process(target=_until_one_more_is_recorded, args=arguments)
        process.start()
        process.join()
        kills += process.exitcode == -signal.SIGKILL
        job = trial.job("show").json
        unknown = [each["id"] for each in job["requests"]]
        step = {
            "working": ["job", "resume", 1],
            "waiting": ["job", "approve", 1],
            "blocked": ["job", "resolve", 1, *unknown, "not-started", "--evidence", "Not heard."],
            "done": None,
        }[job["state"]]

    def outcome(trial, job):
        changes = trial.project.git("log", "--format=%B", "--patch", f"main..{job['branch']}")
        asked = [(each["id"], each["kind"]) for each in trial.heard()]
        return changes, asked, len(trial.project.events("job-approval-asked", "landing-submitted"))

    assert outcome(trial, job) == outcome(calm, expected)
    assert kills > 40
    calm.project.close()


def test_a_receipt_settles_an_answer_that_was_never_recorded(trial, monkeypatch):
    trial.set_up(trial.command + ONE_AT_A_TIME)

    with monkeypatch.context() as patch:
        patch.setattr("landing.authoring.jobs.asking.accept", lambda *_: 1 / 0)
        assert trial.start().error == "internal-error"

    assert trial.job("resume").json["state"] == "done"
    assert [each["id"] for each in trial.heard()] == [1, 2, 3]
