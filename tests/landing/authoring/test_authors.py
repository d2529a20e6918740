"""One suite for the three authors, on a pipeline that only asks. Then what is a model's alone."""

import json
import threading

import pytest

from landing.authoring import commands
from landing.authoring.jobs import drive
from landing.authoring.rules.files import File, as_file, check_files
from landing.authoring.rules.record import JobStoppedError
from landing.authoring.rules.requests import Answer, Ask
from landing.model.authoring import JobStarted
from tests.landing.authoring.provider import completion
from tests.landing.authoring.scripted import canned

OLD = as_file("lib/a.py", "A = 1\n" * 100)
FILE = OLD.model_dump() | {"content": "A = 'é'\n"}
GOOD = json.dumps({"files": [FILE]})


class Files(Answer):
    files: tuple[File, ...]


class Asking:
    def __init__(self, trial, monkeypatch):
        self.trial, self.answers, self.names, self.padding = trial, None, [], ""
        monkeypatch.setattr(commands, "_pipeline", lambda name: self._pipeline)

    def _pipeline(self, journal, asker):
        def check(answer):
            check_files(answer.files, [OLD], {"lib/b.py": "100644"})

        given = {"file": OLD, "padding": self.padding}
        asks = [Ask(name, "repair", given | {"name": name}, Files, check) for name in self.names]
        self.answers = asker.ask_all(asks)
        raise JobStoppedError("waiting", "choice", "All is answered.", "Nothing.")

    def run(self, **answers):
        self.names, project = list(answers), self.trial.project
        for name, texts in answers.items():
            (self.trial.folder / f"{name}.json").write_text(json.dumps(texts))
        started = JobStarted(pipeline="asking", title="Ask", commit=project.trunk(), input=None)
        drive.start(project.lane, started, self._pipeline).run()
        return self._as_caller(self.trial.job("show").json)

    def resume(self):
        return self._as_caller(self.trial.job("resume").json)

    def calls(self, name):
        lines = (self.trial.folder / f"{name}.calls").read_text().splitlines()
        return [json.loads(line) for line in lines]

    def _as_caller(self, job):
        while job["reason"] == "answer":
            it = job["requests"][-1]  # so that answers come out of order
            text = canned(self.trial.folder, it["input"]["name"], it["system"], it["problem"])
            job = self.trial.give(it, text).json
        return job


@pytest.fixture
def asking(trial, monkeypatch):
    return Asking(trial, monkeypatch)


@pytest.fixture(params=["caller", "command", "model"])
def author(request, trial, provider):
    def reply(system, given, problem):
        return completion(canned(trial.folder, given["name"], system, problem))

    provider.reply = reply
    return {"caller": "", "command": trial.command, "model": provider.settings}[request.param]


def test_answers_keep_their_places_and_none_is_asked_for_again(asking, author):
    asking.trial.set_up(author + "parallel = 2")
    texts = {name: [GOOD.replace("A =", f"{name} =")] for name in "xyz"}

    job = asking.run(**texts)
    asking.answers = None
    again = asking.resume()

    assert [each.files[0].content for each in asking.answers] == [f"{n} = 'é'\n" for n in "xyz"]
    made = asking.trial.project.events("request-made")
    assert [(each.data["request"], each.data["key"]) for each in made] == list(enumerate("xyz", 1))
    assert [len(asking.calls(name)) for name in "xyz"] == [1, 1, 1]
    assert job["metrics"]["requests"] == again["metrics"]["requests"] == 3
    assert job["metrics"]["tokens"] == (30 if "model" in author else None)
    stored = [each.data["text"] for each in asking.trial.project.events("text-stored")]
    assert stored.count(OLD.content) == 1


def test_a_bad_answer_is_asked_for_again_with_the_reason(asking, author):
    asking.trial.set_up(author)
    stray = json.dumps({"files": [FILE, FILE | {"path": "lib/b.py"}]})
    huge = json.dumps({"files": [FILE | {"content": "x" * 2**20}]})

    job = asking.run(x=[GOOD[:-9], stray, GOOD], y=[huge, "{}", GOOD])

    problems = [(call["problem"] or "").partition(":")[0] for n in "xy" for call in asking.calls(n)]
    assert problems == ["", "not-json", "path-not-allowed", "", "answer-too-large", "wrong-shape"]
    assert (job["reason"], job["metrics"]["requests"]) == ("choice", 6)


def test_the_third_refusal_fails_the_job(asking, author):
    asking.trial.set_up(author)

    job = asking.run(x=[json.dumps({"files": [FILE | {"beforeDigest": "0" * 64}]})] * 4)

    assert (job["state"], job["reason"], len(asking.calls("x"))) == ("failed", "answers-refused", 3)
    assert "stale-digest" in job["message"]


def test_a_spent_budget_blocks_until_trunk_raises_it(asking, author):
    asking.trial.set_up(author + "max_requests = 2")

    job = asking.run(x=[GOOD], y=[GOOD], z=[GOOD])
    assert (job["state"], job["reason"], job["metrics"]["requests"]) == ("blocked", "budget", 2)

    asking.trial.amend_policy("max_requests = 2", "max_requests = 3")
    assert asking.resume()["reason"] == "choice"


def test_a_request_that_is_too_large_is_never_sent(asking):
    asking.trial.set_up("")
    asking.padding = "x" * 2**21

    job = asking.run(x=[GOOD])

    assert (job["reason"], job["metrics"]["requests"]) == ("request-too-large", 0)


def test_a_prompt_is_layered_and_a_repository_has_its_say(asking, monkeypatch):
    rules = {".landing/rules/small-diff.md": "\ufeffOurs.", ".landing/rules/tone.md": "Be dry."}
    asking.trial.set_up("", rules | {".landing/rules/other.md": "Unasked."})
    monkeypatch.setenv("LANDING_REPAIR_EXTRA_RULES", "tone, keep-behaviour")

    asking.run(x=[GOOD])

    system = asking.calls("x")[0]["system"]
    layers = ["You are one step", "# Repair a", "## Files", "\nOurs.", "Be dry.", "## Behaviour"]
    assert sorted(layers, key=system.index) == layers
    assert "Unasked" not in system
    assert "Change only what" not in system
    monkeypatch.setenv("LANDING_REPAIR_EXTRA_RULES", "tonne")
    assert asking.trial.job("resume").error == "unknown-rule"


@pytest.mark.parametrize("status", [429, 500])
def test_a_models_error_costs_one_call_and_shows_no_key(asking, provider, status, monkeypatch):
    monkeypatch.setenv("MODEL_PASS", "open-sesame")
    asking.trial.set_up(provider.settings + 'pass_env = ["MODEL_PASS"]')
    provider.reply = lambda *_: status

    job = asking.run(x=[])

    assert (job["state"], job["reason"], len(provider.calls)) == (
        "blocked",
        "author-unavailable",
        1,
    )
    assert provider.calls[0][0]["authorization"] == "Bearer open-sesame"
    assert str(status) in job["message"]
    assert "open-sesame" not in asking.trial.project.cli("events").out
    provider.reply = lambda *_: completion(GOOD)
    assert asking.resume()["metrics"]["requests"] == len(provider.calls) == 2


def test_a_model_that_hangs_is_left_at_the_limit(asking, provider):
    asking.trial.set_up(provider.settings + "timeout = 0.3")
    provider.reply = lambda *_: provider.closing.wait() and 500

    job = asking.run(x=[])

    assert (job["reason"], "no answer in 0.3 s" in job["message"]) == ("author-unavailable", True)


def test_a_refusal_and_a_cut_are_refused_and_paid_for(asking, provider, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-another-server")
    asking.trial.set_up(provider.settings)
    replies = [completion(None, refusal="No."), completion(GOOD, "length")]
    replies.append(completion(f"```json\n{GOOD}\n```"))
    provider.reply = lambda *_: replies.pop(0)

    job = asking.run(x=[])

    refused = asking.trial.project.events("request-answer-refused")
    assert [each.data["problem"].partition(":")[0] for each in refused] == ["declined", "cut-off"]
    assert (job["reason"], job["metrics"]["tokens"]) == ("choice", 30)
    headers, body = provider.calls[0]
    assert (headers["authorization"], body["model"]) == ("Bearer none", "small")
    assert "beforeDigest" in json.dumps(body["response_format"])


def test_a_models_requests_run_side_by_side_within_its_tokens(asking, provider):
    asking.trial.set_up(provider.settings + "parallel = 2\nmax_tokens = 10")
    together = threading.Barrier(2, timeout=60)
    provider.reply = lambda *_: (together.wait(), completion(GOOD))[1]

    job = asking.run(x=[], y=[], z=[])

    assert (job["reason"], job["metrics"]["tokens"]) == ("budget", 20)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ('model = "nobody:x"', "Unknown model"),
        ('model = "openai:x"\npass_env = ["NO_KEY"]', "NO_KEY"),
    ],
)
def test_a_model_that_cannot_be_set_up_costs_nothing(asking, settings, words):
    asking.trial.set_up(settings)

    job = asking.run(x=[])

    assert (job["reason"], job["metrics"]["requests"]) == ("author-unavailable", 0)
    assert words in job["message"]
