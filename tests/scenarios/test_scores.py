"""A change that makes the agent worse does not land, though no test fails."""

import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.support.checks import check
from tests.support.evals import PROMPT, Eval, prompt
from tests.support.project import PATHS, SHOP

pytestmark = pytest.mark.slow

LANDED, REJECTED, TRUNK_RED = ("landed", None), ("rejected", "check-failed"), ("held", "trunk-red")
CODE = {"shop/tax.py": "RATE = 20  # per cent\n"}


@pytest.fixture
def evals(tmp_path):
    return Eval(tmp_path)


def fate(project, name, files):
    return project.fate(project.land(name, files).id)


def mark(project):
    return project.cli("scores", "--json").json["checks"][0]["mark"]


def test_a_drop_is_rejected_with_the_cases_that_got_worse(project, evals):
    project.start(evals.policy(), SHOP | prompt(0.9, '"sum": 1, "tone": 0.8, "refund": true'))
    worse = project.land("worse", prompt(0.6, '"sum": 1, "tone": 0.7, "refund": false'))

    assert (worse.state, worse.reason) == REJECTED
    assert [each.id for each in worse.failure.failures] == ["refund", "tone"]
    assert "0.6 in 2 runs, and trunk 0.9" in worse.message
    assert "refund, tone" in worse.message
    assert "score 0.6, mark 0.9" in project.cli("show", worse.id).out
    assert "Asking." in project.cli("logs", worse.id).out


def test_small_losses_do_not_add_up_and_trunk_is_not_measured_again(project, evals):
    evals.start(project)
    assert (fate(project, "a", prompt(0.93)), evals.runs(), mark(project)) == (LANDED, 4, 0.93)
    assert (fate(project, "docs", {"docs/a.md": "A\n"}), evals.runs()) == (LANDED, 0)
    assert (fate(project, "b", prompt(0.9)), evals.runs(), mark(project)) == (LANDED, 2, 0.93)
    assert fate(project, "c", prompt(0.87)) == REJECTED

    evals.runs()
    assert (fate(project, "d", prompt(0.2)), evals.runs()) == (REJECTED, 3)
    project.cli("rebuild")
    assert "the mark is 0.93. Trunk's latest scores: 0.9 0.93 0.9" in project.cli("scores").out


def test_a_gain_does_not_hide_a_drop_that_is_queued_with_it(project, evals):
    total = 'awk \'{ sum += $1 } END { print "{\\"score\\": " sum "}" }\' prompts/*.txt'
    project.start(check("evals", total) + "score = {}\n", SHOP | {"prompts/a.txt": "5\n"})
    ids = [project.submit(f"n{n}", {f"prompts/{n}.txt": f"{n}\n"}) for n in (3, -1, 1)]
    project.run()
    assert [project.fate(each) for each in ids] == [LANDED, REJECTED, LANDED]
    assert mark(project) == 9


def test_an_unlucky_round_is_measured_again_and_a_lucky_one_sets_no_mark(project, evals):
    evals.start(project)
    project.land("first", CODE)
    evals.runs()

    evals.will_score(0.82, 0.84)
    unlucky = project.land("unlucky", {"shop/a.py": ""})
    score = unlucky.verification.checks[0].score
    assert (unlucky.state, len(score.samples) > 2, score.trunk) == ("landed", True, 0.9)

    evals.will_score(1.0, 0.99)
    assert (fate(project, "lucky", {"shop/b.py": ""}), mark(project)) == (LANDED, 0.9)


def test_only_what_reaches_trunk_raises_the_mark(project, evals):
    lint = check("lint", "! grep -rq BAD shop", needs=["evals"])
    evals.start(project, more=lint)
    assert fate(project, "better", prompt(1.0) | {"shop/a.py": "BAD = 1\n"}) == REJECTED
    assert mark(project) == 0.9


@pytest.mark.parametrize(
    "line", ["All good.", '{"score": "0.9"}', '{"score": NaN}', '{"score": 1, "cases": 3}', "[1]"]
)
def test_no_score_is_no_verdict(project, evals, line):
    evals.start(project)
    landing = project.land("silent", {PROMPT: f'{{"score": 1}}\n{line}\n'})
    assert (landing.state, landing.reason) == ("held", "no-verdict")
    assert "printed no score" in landing.message


def test_an_eval_that_the_change_crashes_fails_like_any_check(project, evals):
    evals.start(project, then="; test ! -e shop/crash.py")
    assert fate(project, "crash", {"shop/crash.py": ""}) == REJECTED


def test_a_model_that_got_worse_is_nobodys_fault(project, evals):
    evals.start(project)
    project.land("first", CODE)
    evals.will_score(*[0.5] * 4)
    held = project.land("innocent", {"shop/a.py": ""})
    assert (held.state, held.reason) == TRUNK_RED

    assert project.cli("retry", held.id).code == 0
    project.run()
    assert (project.fate(held.id), mark(project)) == (LANDED, 0.9)


def test_an_operator_accepts_a_lower_mark_and_the_other_checks_still_run(
    project, evals, monkeypatch
):
    evals.start(project, more=check("lint", "! grep -rq BAD shop", needs=["evals"]))
    bad = project.land("bad", prompt(0.5) | {"shop/a.py": "BAD = 1\n"}).id
    meant = project.land("meant", prompt(0.6) | {"SAFETY.md": "Refuse more.\n"}).id
    assert project.cli("accept", meant, "--reason", "x", "--json").error == "nothing-to-accept"
    project.cli("approve", meant)
    project.run()

    with monkeypatch.context() as agent:
        agent.setenv("LANDING_ROLE", "agent")
        for command in (("accept", meant), ("scores", "--reset", "evals")):
            assert project.cli(*command, "--reason", "Mine.", "--json").error == "operator-only"
    for landing in (bad, meant):
        assert project.cli("accept", landing, "--reason", "Safety first.").code == 0
    project.run()

    assert (project.show(bad).failure.check, project.fate(meant)) == ("lint", LANDED)
    assert mark(project) == 0.6
    assert "accepted 0.6 from evals: Safety first." in project.cli("show", meant).out
    assert fate(project, "further", prompt(0.4)) == REJECTED


def test_no_acceptance_gets_past_the_minimum(project, evals):
    project.start(evals.policy("minimum = 0.8"), SHOP | prompt(0.5))
    held = project.land("same", CODE)

    assert (held.state, held.reason) == TRUNK_RED
    assert project.cli("accept", held.id, "--reason", "x", "--json").error == "nothing-to-accept"


def test_what_gets_round_the_check_is_measured_before_the_next_change(project, evals):
    evals.start(project, score=0.7)
    project.land("first", CODE)
    project.commit(prompt(0.9))
    undo = project.land("undo", prompt(0.7))
    assert ((undo.state, undo.reason), mark(project)) == (REJECTED, 0.9)

    project.cli("override", undo.id, "--reason", "Now.")
    held = project.land("next", {"shop/a.py": ""}, after=undo.id)
    assert ((held.state, held.reason), mark(project)) == (TRUNK_RED, 0.9)

    assert project.cli("scores", "--reset", "evals", "--json").error == "bad-reason"
    assert project.cli("scores", "--reset", "evals", "--reason", "A new model.").code == 0
    project.run()
    assert (project.fate(held.id), mark(project)) == (LANDED, 0.7)


def test_a_drop_from_outside_the_lane_is_not_deployed(project, evals):
    evals.start(project, more="[deploy]\nprobation = 0\n")
    project.land("first", CODE)
    deploy = project.cli("deploy", "next", "--json").json["id"]
    for step in (("release", deploy), ("report", deploy, "ready"), ("report", deploy, "live")):
        assert project.cli("deploy", *step).code == 0
    project.commit(prompt(0.5))
    project.run()
    [problem] = project.status().problems
    assert (problem.code, "It scores 0.5" in problem.message) == ("outside-commit-failed", True)


def test_an_operators_revert_takes_the_mark_back_and_an_agents_is_judged(project, evals):
    evals.start(project, score=0.7)
    gain = project.land("gain", prompt(0.9)).id
    by_agent = project.cli("revert", gain, "--agent", "ada", "--json").json["id"]
    project.run()
    assert project.fate(by_agent) == REJECTED

    project.land("later", {"docs/a.md": "A\n"})
    evals.runs()
    by_operator = project.cli("revert", gain, "--json").json["id"]
    project.run()
    assert (project.fate(by_operator), evals.runs(), mark(project)) == (LANDED, 0, 0.7)
    assert fate(project, "next", CODE) == LANDED


def test_the_mark_outlasts_a_new_tolerance_and_ends_with_a_new_command(project, evals):
    def approved(name, policy):
        landing = project.land(name, {"landing.toml": PATHS + policy})
        project.cli("approve", landing.id)
        project.run()
        return project.fate(landing.id)

    evals.start(project)
    project.land("loss", prompt(0.86))
    assert approved("looser", evals.policy("tolerance = 0.1, runs = 2")) == LANDED
    assert mark(project) == 0.9
    assert approved("too-high", evals.policy("minimum = 0.95")) == REJECTED
    harder = evals.policy(then="""; echo '{"score": 0.3}'""")
    assert (approved("harder", harder), mark(project)) == (LANDED, 0.3)


def test_doctor_warns_of_an_eval_that_the_agent_could_edit(project):
    policy = check("evals", "sh evals/run.sh", tiers=[3]) + "score = {}\n"
    project.start(policy, SHOP | {"evals/run.sh": """echo '{"score": 0.8}'\n"""})

    def findings():
        found = project.cli("doctor", "--json").json["findings"]
        return {each["code"]: each["message"] for each in found if each["subject"] == "check evals"}

    assert "evals/run.sh" in findings()["eval-unprotected"]
    assert findings().keys() == {"eval-unprotected", "prompts-unscored", None}
    safe = PATHS.replace('"SAFETY.md"', '"evals/**"') + policy.replace("tiers = [3]", "")
    project.commit({"landing.toml": safe})
    [message] = findings().values()
    assert "It scores 0.8." in message


class Parrot(BaseHTTPRequestHandler):
    """A model that knows only what its system prompt says."""

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reply = json.dumps({"choices": [{"message": asked["messages"][0]}]}).encode()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *_):
        pass


def test_the_example_scores_a_prompt_with_pydantic_evals(project):
    venv, uv = project.folder / "venv", [sys.executable, "-m", "uv", "-q"]
    subprocess.run([*uv, "venv", "-p", sys.executable, venv], check=True)
    subprocess.run([*uv, "pip", "install", "-p", venv, "pydantic-evals"], check=True)
    example = Path(__file__).parents[2] / "ops/examples/prompt_eval.py"
    knows = "You are Ada, from Paris. 12 + 30 is 42."

    with ThreadingHTTPServer(("127.0.0.1", 0), Parrot) as model:
        threading.Thread(target=model.serve_forever, daemon=True).start()
        policy = check("evals", ["python", "evals/run.py"]) + "score = { tolerance = 0.05 }\n"
        policy += f'env = {{ MODEL_URL = "http://127.0.0.1:{model.server_port}/v1" }}\n'
        paths = PATHS.replace(json.dumps(sys.executable), json.dumps(f"{venv}/bin/python"))
        project.start(policy, {PROMPT: knows, "evals/run.py": example.read_text()}, paths=paths)
        worse = project.land("nameless", {PROMPT: knows.replace("Ada", "a bot")})
        model.shutdown()
    assert (worse.reason, [each.id for each in worse.failure.failures]) == (
        "check-failed",
        ["name"],
    )
    assert project.land("unheard", {PROMPT: f"{knows} Be kind."}).reason == "no-verdict"
