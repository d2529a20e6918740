"""What the page is told, which the command line is told too."""

import pytest

from deploy.model.problems import Problem
from deploy.model.state import DeployState
from landing.reports import diffs, status
from landing.reports.rules.status import problem_views
from landing.submit import commands
from tests.deploy.deployment import traits
from tests.landing.entrypoints.http.site import refused
from tests.support.checks import NOTHING_BAD, check

pytest_plugins = ["tests.deploy.fixtures"]


def ids(site, **query):
    return [each["id"] for each in site.get("/api/landings", **query).json()["landings"]]


def test_a_landing_is_found_by_its_paths_in_any_state_and_by_parts_in_any_case(project, site):
    for name in ("first", "clash"):
        project.submit(name, {"shop/sums.py": name}, agent="Bobby")
    project.run()
    commands.cancel(project.lane, project.submit("gone", {"shop/sums.py": "", "docs/É.md": ""}))
    project.submit("waits", {"shop/sums.py": "later"})

    assert project.fate(2) == ("rejected", "conflict")
    assert ids(site, path="shop/sums.py") == ids(site, q="SUMS.PY") == [4, 3, 2, 1]
    assert ids(site, path="sums.py") == ids(site, agent="bob") == ids(site, q="%") == []
    assert (ids(site, q="bob"), ids(site, q="docs/é")) == ([2, 1], [3])
    assert ids(site, q="bob clash") == ids(site, state="failed") == [2]
    places = [site.get("/api/landings", count=True, limit=1, before=n).json() for n in (4, 3)]
    assert [each["place"] for each in places] == [
        {"total": 4, "newer": 1, "newer_before": None},
        {"total": 4, "newer": 2, "newer_before": 4},
    ]


def test_status_keeps_an_old_landing_that_has_just_finished(project, site, monkeypatch):
    monkeypatch.setattr(status, "LATEST", 2)
    for name in "abc":
        project.submit(name, {f"docs/{name}.md": ""})
    for landing in (2, 3, 1):
        commands.cancel(project.lane, landing)

    assert [each.id for each in project.status().landings] == [3, 1]


def test_a_diff_counts_every_line_and_all_of_it_can_be_read(project, site, monkeypatch):
    monkeypatch.setattr(diffs, "LARGEST_DIFF", 1001)
    monkeypatch.setattr(diffs, "MOST_FILES", 2)
    files = {"a.txt": "--\n" * 600, "b.txt": "é" * 900 + "\n", "c.txt": "c\n"}
    project.submit("long", files)

    def diff(**query):
        return site.get("/api/landings/1/diff", **query).json()

    for file in diff()["files"]:
        assert (file["added"], file["removed"]) == (files[file["path"]].count("\n"), 0)
        patch = file["patch"]
        while file["cut"]:
            [file] = diff(path=file["path"], offset=file["next_offset"])["files"]
            patch += file["patch"]
        assert patch.partition("\n")[2].replace("+", "") == files[file["path"]]
    assert [each["path"] for each in diff(skip=2)["files"]] == ["c.txt"]


def test_a_retry_keeps_the_first_attempt_and_is_offered_only_where_it_can_help(project, serve):
    reason = project.folder / "reason"
    project.start(check("lint", f"cat {reason}; {NOTHING_BAD}"))
    site = serve()
    reason.write_text("the first time")
    project.land("bad", {"shop/tax.py": "BAD"})
    assert site.get("/api/landings/1/actions").json() == ["retry", "override"]

    reason.write_text("the second time")
    commands.retry(project.lane, 1)
    project.run()

    assert "the first time" in project.cli("show", 1).out
    assert "the first time" in project.cli("logs", 1, "--check", "attempt 1: lint").out
    assert "the second time" in project.cli("logs", 1, "--check", "lint").out
    end = site.get("/api/landings/1/logs", check="lint", last_page=True).json()
    assert ("for comparison" in end["text"], end["next_offset"]) == (False, len(end["text"]))
    project.commit({"shop/tax.py": "RATE = 5\n"})
    assert "retry" not in site.get("/api/landings/1/actions").json()


def test_shared_plans_failed_deploys_and_their_logs_are_told_as_they_were(agent, project, serve):
    old = agent.start_outside(build=["echo compiling"]).live
    site = serve()
    core, hot = project.submit("core", traits("v2")), agent.land("hot", {"prompts/a.md": "A"})
    assert project.show(hot).others == {"agent/traits.py": (core,)}
    assert f"agent/traits.py from landing {core}" in project.cli("show", hot).out
    assert "traits.py" not in project.show(hot).message

    site.post("/api/deploys/next", "supervisor")
    site.post("/api/deploys/2/release", "supervisor")
    site.post("/api/deploys/2/report", "supervisor", {"report": "failed", "output": "No tokens."})
    project.run()

    first, failed = site.get("/api/deploys").json()
    assert (first["is_live"], failed["aftermath"]) == (True, f"Release {old.release} came back.")
    assert "No tokens." in project.cli("logs", core).out
    ways = site.get("/api/figures").json()["deploys"]
    assert [(each["restarts"], each["failed"]) for each in ways] == [(1, True), (0, False)]
    assert "compiling" not in project.cli("logs", agent.land("later", {"docs/a.md": "A"})).out


@pytest.mark.parametrize("way", ["undo", "rollback"])
def test_a_way_back_is_refused_if_its_dry_run_no_longer_holds(agent, project, serve, way):
    agent.start_outside().land("core", traits("v2"))
    agent.deploy_by_command()
    site = serve()
    seen = site.post(f"/api/deploys/{way}", "operator", {"dry_run": True}).json()
    later = agent.land("hot", {"prompts/a.md": "A"})

    reply = site.post(f"/api/deploys/{way}", "operator", {"seen": seen})

    assert (refused(reply), project.fate(later)[0]) == ((409, "deploy-busy"), "running")


def test_an_outage_keeps_its_codes_and_is_part_of_its_cause():
    codes = ("rollback-failed", "crash-loop", "outside-cause", "no-workers")
    views = problem_views([Problem(code=c, message="", next="") for c in codes], DeployState())

    assert [each.part_of for each in views] == ["outside-cause", "outside-cause", None, None]
