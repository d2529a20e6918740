"""An outside supervisor's steps, and what follows when one reports a failure."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

from landing.reports.status import status_of
from landing.rollout.commands import claim, release, report
from landing.submit.commands import set_paused
from landing.wiring import open_lane
from tests.deploy.deployment import traits

pytest_plugins = ["tests.deploy.fixtures"]

HOT = {"prompts/system.md": "Be kind."}


def test_a_restart_goes_from_claim_to_running(agent, project):
    old = agent.start_outside().live
    assert project.cli("deploy", "next", "--json").json is None
    landing = agent.land("core", traits("v2"))

    claimed = project.cli("deploy", "next", "--json").json
    wanted = {"id": 2, "state": "claimed", "target": project.trunk(), "landings": [landing]}
    assert claimed.items() >= {**wanted, "because": ["agent/traits.py"]}.items()
    assert project.cli("deploy", "next", "--json").json == claimed

    built = project.cli("deploy", "release", 2, "--json").json
    assert "v2" in Path(built["path"], "agent/traits.py").read_text()
    assert project.cli("deploy", "release", 2, "--json").json == built
    assert (agent.live, project.fate(landing)) == (old, ("awaiting-restart", None))

    assert project.cli("deploy", "report", 2, "ready").code == 0
    assert (agent.live.path, project.fate(landing)) == (built["path"], ("probation", None))
    assert (agent.home / "current").resolve() == agent.files

    assert project.cli("deploy", "report", 2, "live").code == 0
    assert project.fate(landing) == ("running", "released")
    assert project.show(landing).deploy.release == built["release"]
    assert "agent/traits.py  (landing 1)" in project.cli("deploy", "history").out


def test_a_repeated_report_is_harmless_and_one_out_of_order_is_refused(agent, project):
    agent.start_outside().land("core", traits("v2"))

    def refused(*words):
        before = len(project.events())
        replies = [project.cli("deploy", "report", 2, word, "--json") for word in words]
        assert len(project.events()) == before
        return [reply.code == 1 and reply.error == "out-of-order" for reply in replies]

    assert refused("ready", "live", "failed") == [True, True, True]
    assert project.cli("deploy", "release", 2, "--json").error == "out-of-order"
    claim(project.lane)
    assert refused("ready", "live") == [True, True]
    release(project.lane, 2)
    assert refused("live") == [True]
    report(project.lane, 2, "ready")
    assert refused("ready") == [False]
    report(project.lane, 2, "live")
    assert refused("ready", "live", "failed") == [False, False, True]


def test_a_wrong_call_gets_a_named_error(agent, project, monkeypatch):
    agent.create(command=None)

    def error(*arguments):
        reply = project.cli(*arguments, "--json")
        return reply.code, reply.error

    assert error("deploy", "release", 9) == (2, "unknown-deploy")
    assert error("deploy", "next", "--wait", "nan") == (2, "usage")
    assert error("deploy", "rollback") == (1, "no-previous-release")
    assert error("deploy", "logs") == (1, "no-deploy-yet")
    assert error("supervise") == (2, "no-command")
    monkeypatch.setenv("LANDING_ROLE", "agent")
    for step in ("next", "release 1", "report 1 live", "request", "rollback"):
        assert error("deploy", *step.split()) == (1, "operator-only")
    assert error("deploy", "resolve", 1, "completed", "--evidence", "x") == (1, "operator-only")
    assert error("supervise") == (1, "operator-only")
    assert project.cli("deploy", "history", "--json").json == []


def test_an_overdue_claim_shows_in_status(agent, project):
    agent.start_outside().land("core", traits("v2"))
    claim(project.lane)
    assert agent.problems() == {}

    with open_lane(project.path, lambda: datetime.now(UTC) + timedelta(hours=1)) as later:
        assert [each.code for each in status_of(later).problems] == ["supervisor-silent"]


def test_a_failure_reverts_those_who_forced_the_restart_and_deploys_the_rest(agent, project):
    old = agent.start_outside().live
    core, hot = agent.land("core", {**traits("v2"), "skills/new.md": "x"}), agent.land("hot", HOT)
    deploy = agent.deploy_by_command("ready")
    log = agent.folder / "crash.log"
    log.write_text("Traceback: boom")

    project.cli(
        "deploy", "report", deploy.id, "failed", "--detail", "It fell over.", "--output", log
    )

    assert (project.fate(core), project.fate(hot)) == (
        ("rolled-back", "reported"),
        ("landed", None),
    )
    assert project.show(core).message == "It fell over."
    assert project.show(core).failure.excerpt == "Traceback: boom"
    assert agent.live == old
    assert (agent.home / "current").resolve() == agent.files

    project.run()

    revert = project.show(core).reverted_by
    assert project.fate(hot) == project.fate(revert) == ("running", "deploy-skipped")
    assert (agent.live.release, agent.live.commit) == (old.release, project.trunk())
    assert project.on_trunk("skills/new.md") is None
    assert (agent.problems(), claim(project.lane)) == ({}, None)


def test_a_failed_build_fails_the_deploy_and_leaves_no_release(agent, project):
    old = agent.start_outside(build=["! grep v2 agent/traits.py"]).live
    landing = agent.land("core", traits("v2"))

    reply = project.cli("deploy", "release", claim(project.lane).id, "--json")

    assert (reply.code, reply.error) == (1, "build-failed")
    assert project.fate(landing) == ("rolled-back", "build-failed")
    assert project.show(landing).failure.excerpt == "VERSION = 'v2'"
    assert [each.name for each in (agent.home / "releases").iterdir()] == [old.release]


def test_with_nothing_to_revert_failed_content_waits_for_a_fix(agent, project):
    agent.start_outside()
    project.commit(traits("bad"))
    project.run()
    agent.deploy_by_command("failed")

    hot = agent.land("hot", HOT)

    assert "nothing to revert" in agent.problems()["revert-blocked"]
    assert (project.fate(hot), project.status().deploy) == (("landed", None), None)

    fix = agent.land("fix", traits("good"))

    assert agent.problems() == {}
    assert project.status().deploy.landings == (hot, fix)


def test_a_revert_that_its_checks_reject_blocks_until_an_operator_asks(agent, project):
    check = '[[check]]\nname = "kept"\nrun = "test ! -e docs/needs-v2 || grep v2 agent/traits.py"'
    agent.start_outside(tables=check).land("core", traits("v2"))
    agent.land("docs", {"docs/needs-v2": ""})
    agent.deploy_by_command("failed")

    project.run()

    assert "landing 3, is rejected" in agent.problems()["revert-blocked"]
    assert claim(project.lane) is None
    assert project.cli("deploy", "request", "--json").json["state"] == "pending"
    assert agent.problems() == {}


def test_a_fix_that_landed_during_probation_is_deployed_though_the_revert_conflicts(agent, project):
    agent.start_outside().land("core", traits("v2"))
    deploy = agent.deploy_by_command("ready")
    fix = agent.land("fix", traits("v3"))
    report(project.lane, deploy.id, "failed")

    project.run()

    assert "cannot be undone" in project.events("revert-requested")[0].data["refusal"]
    assert project.status().deploy.landings == (fix,)


def test_no_deploy_is_planned_while_the_revert_waits(agent, project):
    agent.start_outside().land("core", traits("v2"))
    deploy = agent.deploy_by_command("ready")
    other = agent.land("other", {"agent/other.py": ""})
    report(project.lane, deploy.id, "failed")
    set_paused(project.lane, True)

    project.run()
    assert project.status().deploy is None
    set_paused(project.lane, False)
    project.run()

    assert project.status().deploy.because == ("agent/other.py",)
    agent.deploy_by_command("failed")
    assert project.fate(other) == ("rolled-back", "reported")
    assert project.fate(3) == ("landed", None), "the revert is never itself blamed"


def test_a_rollback_is_handed_to_the_outside_supervisor(agent, project):
    old = agent.start_outside().live
    landing = agent.land("core", traits("v2"))
    agent.deploy_by_command()

    assert "rolling back" in project.cli("deploy", "rollback").out
    assert project.fate(landing) == ("running", "released"), "the process still runs it"

    deploy = claim(project.lane)
    assert (deploy.rolling_back, deploy.previous) == (True, old)
    report(project.lane, deploy.id, "failed")
    assert (agent.live, project.fate(landing)) == (old, ("rolled-back", "by-operator"))
