import json
import os
import re

import jsonschema
from prometheus_client.parser import text_string_to_metric_families

from landing.entrypoints.http import lane as routes
from landing.model.authoring import JobStarted
from landing.reports import diffs
from landing.rollout import commands
from tests.landing.entrypoints.http.site import OUTSIDE_SUPERVISOR, refused, sent_events
from tests.support.project import PYTEST

LINT = '[[check]]\nname = "lint"\nrun = "echo tidy"\n'
PROMPT = {"prompts/system.md": "Be kind.\n"}
SAFETY = {"SAFETY.md": "Ask first.\n"}


def ids(reply):
    return [each["id"] for each in reply.json()["landings"]]


def test_the_api_gives_the_documents_that_the_command_line_does(project, serve):
    project.start(LINT)
    site = serve()
    project.land("odd-name", {os.fsdecode(b"shop/caf\xe9.py"): ""})

    assert site.get("/api/status").json() == project.cli("status", "--json").json
    assert site.get("/api/landings/1").json() == project.cli("show", 1, "--json").json
    assert site.get("/api/landings/1/logs").json() == project.cli("logs", 1, "--json").json
    assert "tidy" in site.get("/api/landings/1/logs").json()["text"]
    assert site.get("/api/landings/9").json() == project.cli("show", 9, "--json").json
    assert site.get("/api/landings/9").status_code == 404


def test_an_agent_submits_cancels_retries_and_reverts(project, site):
    project.branch("kind", PROMPT)
    first = site.post("/api/landings", "agent", {"ref": "kind", "agent": "ada", "priority": 2})
    assert (first.json()["agent"], first.json()["priority"]) == ("ada", 2)
    assert site.post("/api/landings", "agent", {"ref": "kind"}).json()["id"] == 1
    assert site.post("/api/landings/1/cancel", "agent").json()["state"] == "cancelled"

    assert site.post("/api/landings", "agent", {"ref": "kind"}).json()["id"] == 2
    rejected = site.post("/api/landings/2/reject", "operator", {"reason": "Too soft."})
    assert "Too soft." in rejected.json()["message"]
    assert refused(site.post("/api/landings/2/retry", "agent")) == (403, "operator-only")
    assert site.post("/api/landings/2/retry", "operator").json()["state"] == "queued"
    project.run()

    assert refused(site.post("/api/landings/2/cancel", "agent")) == (409, "too-late")
    assert site.post("/api/landings/2/revert", "agent").json()["reverts"] == [2]


def test_a_proposal_lands(project, site):
    file = {"path": "skills/tea.md", "beforeDigest": None, "content": "Brew.\n"}
    reply = site.post("/api/proposals", "agent", {"title": "Tea", "files": [file]}, agent="ada")
    project.run()

    assert project.show(reply.json()["id"]).agent == "ada"
    assert project.on_trunk("skills/tea.md") == "Brew.\n"


def test_pages_are_filtered_and_are_not_shifted_by_new_landings(project, site):
    for n in range(1, 6):
        project.submit(f"b{n}", {f"docs/{n}.md": "x"}, agent="ada" if n % 2 else "bo")
    site.post("/api/landings/3/cancel", "agent")
    project.run()

    first = site.get("/api/landings", limit=3)
    project.submit("later", PROMPT, agent="ada")
    second = site.get("/api/landings", limit=2, before=first.json()["next_before"])

    assert (ids(first), ids(second), second.json()["next_before"]) == ([5, 4, 3], [2, 1], None)
    assert ids(site.get("/api/landings", agent="ada", state="landed")) == [5, 1]
    assert ids(site.get("/api/landings", agent="ada", state="done")) == [5, 3, 1]
    assert ids(site.get("/api/landings", state="open")) == [6]
    assert ids(site.get("/api/landings", path="docs/4.md")) == [4]
    assert ids(site.get("/api/landings", path="docs/4.md", agent="ada")) == []


def test_a_held_diff_starts_with_what_is_gated_and_outlives_git_gc(project, site, monkeypatch):
    monkeypatch.setattr(diffs, "LARGEST_PATCH", 100)
    monkeypatch.setattr(diffs, "MOST_FILES", 3)
    project.commit({".gitattributes": "*.md -diff\n"})
    others = {"A.bin": b"\0\1", "B.txt": "line\n" * 50_000, "C.txt": "c\n"}
    project.land("rules", SAFETY | others)

    diff = site.get("/api/landings/1/diff").json()
    gated, binary, long = diff["files"]
    assert (gated["path"], gated["gated"]) == ("SAFETY.md", True)
    assert gated["patch"] == "@@ -0,0 +1 @@\n+Ask first.\n"
    assert (binary["binary"], binary["patch"]) == (True, "")
    assert long["cut"]
    assert long["patch"].endswith("+line\n")
    assert diff["more_files"] == 1

    project.git("gc", "-q", "--prune=now")
    assert project.lane.repository.commit_of(diff["commit"]) is None
    assert site.get("/api/landings/1/diff").json()["files"] == diff["files"]


def test_a_diff_gives_each_path_its_own_hunks_when_its_kind_changes(project, site):
    project.git("checkout", "-q", "-b", "kinds")
    project.git("rm", "-q", "README.md", "ui/app.js")
    (project.path / "README.md").symlink_to("ui")
    project.git("add", "README.md")
    project.commit({"ui/app.js/index.js": "inner()\n"})
    project.submit("kinds")

    files = site.get("/api/landings/1/diff").json()["files"]

    assert {each["path"]: re.findall(r"(?m)^[-+].*", each["patch"]) for each in files} == {
        "README.md": ["-# Shop", "+ui"],
        "ui/app.js": ["-show()"],
        "ui/app.js/index.js": ["+inner()"],
    }


def test_an_approval_binds_the_diff_that_was_read(project, site):
    project.land("rules", SAFETY)
    gate = site.get("/api/landings/1/diff").json()["gate"]

    other = site.post("/api/landings/1/approve", "operator", {"gate": {"SAFETY.md": "100644 0"}})
    assert refused(other) == (409, "diff-changed")
    site.post("/api/landings/1/approve", "operator", {"gate": gate})
    project.run()

    assert project.on_trunk("SAFETY.md") == "Ask first.\n"


def test_a_supervisor_takes_a_restart_through_its_steps(project, serve):
    project.start(OUTSIDE_SUPERVISOR)
    site = serve()
    assert site.post("/api/deploys/next", "supervisor", wait=0.01).json() is None
    project.land("tax", {"shop/tax.py": "RATE = 21\n"})

    def report(word):
        return site.post("/api/deploys/1/report", "supervisor", {"report": word})

    assert site.post("/api/deploys/next", "supervisor").json()["because"] == ["shop/tax.py"]
    assert refused(report("live")) == (409, "out-of-order")
    assert site.post("/api/deploys/1/release", "supervisor").json()["release"]
    assert [report(word).json()["state"] for word in ("ready", "live")] == ["probation", "live"]

    assert project.fate(1) == ("running", "released")
    assert site.get("/api/deploys").json() == project.cli("deploy", "history", "--json").json
    assert refused(site.post("/api/deploys/rollback", "operator")) == (409, "no-previous-release")


def test_the_figures_and_the_metrics_count_what_was_saved(project, serve):
    project.start(PYTEST + OUTSIDE_SUPERVISOR)
    site = serve()
    project.land("kind", PROMPT)
    project.submit("note", {"shop/tax.py": "RATE = 20  # percent\n"})
    project.land("ui", {"ui/app.js": "hide()\n"})
    deploy = commands.release(project.lane, commands.claim(project.lane).id)
    commands.report(project.lane, deploy.id, "ready")
    project.land("rules", SAFETY)

    figures = site.get("/api/figures").json()
    assert [each["landing"] for each in figures["time_to_land"]] == [1, 2, 3]
    assert figures["median_seconds"] == sorted(x["seconds"] for x in figures["time_to_land"])[1]
    assert figures["tests"] == [{"landings": [2, 3], "chosen": 1, "avoided": 1}]
    assert [each["by"] for each in figures["deploys"]] == ["skip", "restart", "shared-restart"]

    families = text_string_to_metric_families(site.get("/metrics").text)
    samples = {(s.name, *s.labels.values()): s.value for each in families for s in each.samples}
    expected = {
        ("landing_submitted_total",): 4,
        ("landing_landed_total",): 3,
        ("landing_skipped_deploys_total",): 1,
        ("landing_restarts_total",): 1,
        ("landing_tests_avoided_total",): 1,
        ("landing_open", "held"): 1,
        ("landing_open", "probation"): 2,
        ("landing_lane_running",): 0,
    }
    assert expected.items() <= samples.items()


def test_events_arrive_live_and_resume_with_no_gap_or_repeat(project, site):
    project.land("kind", PROMPT)
    log = [json.loads(line) for line in project.cli("events").out.splitlines()]
    with site.client.stream("GET", "/api/events") as stream:
        heard = sent_events(stream.iter_lines())
        before = [next(heard) for _ in range(3)]

    resumed = {"Last-Event-ID": str(before[-1][0])}
    with site.client.stream("GET", "/api/events?after=0", headers=resumed) as stream:
        assert stream.headers["content-type"].startswith("text/event-stream")
        heard = sent_events(stream.iter_lines())
        after = [next(heard) for _ in log[3:]]
        site.post("/api/pause", "operator")
        position, news = next(heard)

    assert before + after == [(each["position"], each) for each in log]
    assert (position, news["type"]) == (len(log) + 1, "lane-paused")
    rest = site.get("/api/events", after=len(log), follow=False).text.splitlines()
    assert list(sent_events(rest)) == [(position, news)]
    assert refused(site.get("/api/events", after=position + 1)) == (409, "position-ahead")


def test_a_listener_does_not_keep_the_server_from_stopping(site):
    with site.client.stream("GET", "/api/events?after=now") as stream:
        site.server.stop()
        # A stream that was cut off, and not ended, would raise here.
        assert list(sent_events(stream.iter_lines())) == []


def test_bad_requests_are_explained(project, site):
    def submit(content, kind="application/json"):
        headers = site.signed("agent") | {"Content-Type": kind}
        return site.client.post("/api/landings", content=content, headers=headers)

    project.branch("kind", PROMPT)
    malformed = [
        *(submit(body) for body in (b"", b"{", b"[]", b"\xff", b'{"ref": "\\ud800"}')),
        submit(b'{"ref": "kind", "priorty": 1}'),
        submit(b'{"ref": "kind", "priority": true}'),
        submit(b"ref=kind", "application/x-www-form-urlencoded"),
        *(
            site.get("/api/landings", **q)
            for q in ({"state": "x"}, {"limit": 0}, {"before": 2**70})
        ),
        site.get("/api/landings/seven"),
        site.get("/api/events", after=-1),
        site.post("/api/deploys/next", "supervisor", wait="nan"),
    ]
    assert [refused(reply) for reply in malformed] == [(400, "usage")] * len(malformed)
    assert refused(submit(b'{"ref": "--help"}')) == (400, "unknown-ref")
    assert refused(site.get(f"/api/landings/{2**70}")) == (404, "unknown-landing")
    assert refused(site.get("/api/nothing")) == (404, "not-found")
    assert refused(site.get("/static/nothing.js")) == (404, "not-found")
    assert refused(site.post("/api/status", "agent")) == (405, "wrong-method")
    assert submit(b'\xef\xbb\xbf{"ref": "kind"}\r\n').json()["id"] == 1


def test_a_fault_of_ours_is_an_error_document(site, monkeypatch):
    monkeypatch.setattr(routes, "status_of", lambda *_: 1 / 0)

    assert refused(site.get("/api/status")) == (500, "internal-error")


def test_health_follows_the_store(project, site):
    assert site.get("/healthz").json() == {"ok": True}

    site.lane.store.close()  # so that the next request opens the file afresh
    (project.home / "events.db").rename(project.home / "elsewhere")

    assert (site.get("/healthz").status_code, site.get("/healthz").json()) == (503, {"ok": False})
    assert refused(site.get("/api/status")) == (503, "store-unavailable")


def test_every_answer_fits_its_published_schema(project, serve):
    project.start(LINT + OUTSIDE_SUPERVISOR)
    site = serve()
    project.land("tax", {"shop/tax.py": "RATE = 21\n"})
    job = JobStarted(pipeline="refactor", title="Rename", commit=project.trunk(), input=None)
    with project.lane.store.write() as writer:
        writer.append("job-1", [job])
    api = site.get("/openapi.json").json()

    checked = []
    for path, methods in api["paths"].items():
        content = methods.get("get", {}).get("responses", {}).get("200", {}).get("content", {})
        if "application/json" in content:
            reply = site.get(path.format(id=1))
            assert reply.status_code == 200
            schema = content["application/json"]["schema"] | {"components": api["components"]}
            jsonschema.validate(reply.json(), schema)
            checked.append(path)
    assert {"/api/status", "/api/landings/{id}/story", "/api/deploys"} <= set(checked)
