"""Each row of a refactor's table, with the test as its author."""

import os

import pytest

from tests.landing.authoring import scripted
from tests.landing.authoring.scripted import STATUS
from tests.landing.authoring.trial import AUTO, LARGER, LIBRARY, in_turn, report, writes
from tests.support.project import PYTEST

DUMP = [["python", "-S", "-c", "import lib.c; print(lib.c.LABEL)"]]


def test_every_stage_in_order_ends_in_one_ordinary_landing(trial, project):
    files = LARGER | {"lib/index.py": "ALL = []\n", "AGENTS.md": "# Notes\r\nBe kind.\r\n"}
    trial.set_up("", files)
    project.write({"lib/a.py": "uncommitted"})
    trunk = project.trunk()
    need = {"id": "list-c", "path": "lib/index.py", "instruction": "List c."}
    lesson = {"trigger": "When you rename", "action": "look twice.", "evidence": ["lib/a.py:1"]}

    def generate(given):
        if given["file"]["path"] != "lib/c.py":
            return scripted.generate(given)
        doubtful = "# TODO: the label\n# REFACTOR STATUS: confidence=low todos=1\n"
        return {"files": scripted.converted(given["file"], doubtful), "needs": [need]}

    def blind_differs(given):
        answer = scripted.bakeoff(given)
        return answer if given["rulebook"] else answer | {"files": []}

    def assembled(resolved):
        content = {"content": "ALL = ['c']\n"}
        return lambda given: {"files": [given["files"][0] | content], "resolved": resolved}

    verdict = {"path": "lib/a.py", "verdict": "rule_missing", "reason": "Say how."}
    steps = {
        "bakeoff": in_turn(
            blind_differs, lambda _: {"files": [], "channelId": "guided"}, blind_differs
        ),
        "adjudicate": in_turn(
            scripted.adjudicate,
            lambda _: {"rulebook": "v2", "decisions": [verdict], "channelId": "judge"},
        ),
        "generate": generate,
        "assemble": in_turn(assembled([]), assembled(["list-c"])),
        "retrospective": lambda _: {"lessons": [lesson], "unfixedDefects": ["d is idle"]},
    }

    first = trial.start(assembly=["lib/index.py"], writeback=["AGENTS.md"], differential=DUMP)
    assert (first.code, first.json["stage"], first.json["metrics"]["requests"]) == (3, "scope", 0)
    for shown in ("lib/a.py", "lib.c.LABEL", "requests", "Uncommitted"):
        assert shown in first.json["approval"]["text"]
    job = trial.play(trial.job("approve"), **steps)
    assert (job["reason"], job["stage"], job["approval"]["text"]) == ("approval", "rulebook", "v2")
    assert (
        trial.job("approve", "--digest", first.json["approval"]["digest"]).error == "text-changed"
    )
    job = trial.play(trial.job("approve"), **steps)

    assert (job["state"], trial.job("show").code, project.trunk()) == ("done", 0, trunk)
    stages = [each.data["stage"] for each in project.events("job-stage-entered")]
    assert " ".join(stages) == "scope tests plan bakeoff pilot rulebook batches retrospective"
    assert trial.problems() == ["context-not-apart", "no-verdict", "unresolved-need"]
    assert trial.inputs("plan")[0]["files"][1] == {
        "path": "lib/b.py",
        "lines": 7,
        "imports": ["lib/a.py"],
    }
    assert [each["rulebook"] for each in trial.inputs("bakeoff")] == ["v1", None, None]
    assert "".join(each["file"]["path"][4] for each in trial.inputs("generate")) == "aacdb"
    commits = project.git(
        "log", "--reverse", "--format=tformat:>", "--name-only", f"main..{job['branch']}"
    )
    assert " ".join(commits.split()) == "> lib/a.py lib/c.py lib/index.py > lib/b.py > AGENTS.md"
    told = report(job)
    for words in ("open TODO: the label", "low confidence", "caller's claim", "d is idle"):
        assert words in told
    assert "Version 2 is approved by the operator" in told
    os.remove(job["report"])
    assert (trial.job("show").code, os.path.exists(job["report"])) == (0, False)
    project.cli("rebuild")
    assert report(job) == told

    assert (project.path / "lib/a.py").read_text() == "uncommitted"
    project.git("checkout", ".")
    project.run()
    assert project.landed() == [job["landing"]]
    assert project.show(1).verification.checks[0].outcome == "pass"
    assert project.on_trunk("lib/a.py") == LIBRARY["lib/a.py"].replace("OLD", "NEW")
    assert project.on_trunk("AGENTS.md").startswith("# Notes\r\nBe kind.\r\n\r\n## Lessons")
    assert project.git("for-each-ref", "refs/landing/jobs") == ""


def test_a_bad_spec_is_named_before_there_is_a_job(trial, project):
    trial.set_up(files={"big/x.py": "#" * (2**20 + 1)})
    cases = [
        ("overlapping-lists", {"tests": ["lib/test_new.py"]}),
        ("overlapping-lists", {"scope": ["**"], "writeback": ["AGENTS.md"]}),
        ("empty-scope", {"scope": ["lib"]}),
        ("empty-scope", {"scope": ["landing.toml"]}),
        ("writeback-not-allowed", {"writeback": ["docs/notes.md"]}),
        ("writeback-not-allowed", {"writeback": ["../AGENTS.md"]}),
        ("assembly-outside-scope", {"assembly": ["check.py"]}),
        ("file-too-large", {"scope": ["big/**"]}),
        ("invalid-spec", {"max_passes": 2}),
        ("invalid-spec", {"goal": " "}),
        ("invalid-spec", {"scopes": []}),
        ("invalid-spec", {"cheap": ["lint {file}"]}),
        ("command-broken", {"cheap": [["no-such-linter", "{file}"]]}),
        ("command-broken", {"differential": [["python", "absent.py"]]}),
        ("unstable-differential", {"differential": ["date +%N"]}),
    ]

    assert [trial.start(**keys).error for _, keys in cases] == [code for code, _ in cases]
    project.commit({"lib/a.py": "def one():\n    return 5\n"})
    red = trial.start()
    assert (red.error, "two is wrong" in red.out) == ("baseline-red", True)
    assert project.cli("job", "list", "--json").json == []


def test_tests_that_cannot_judge_end_it_with_nothing_asked(trial):
    job = trial.set_up(files={"check.py": "import lib.b\n"}).start().json

    assert (job["state"], job["reason"], job["metrics"]["requests"]) == (
        "failed",
        "tests-too-weak",
        0,
    )


def test_missed_faults_are_mended_in_the_declared_tests_alone(trial):
    trial.set_up(files={"check.py": "import lib.b\n"})

    def version(content, **more):
        return lambda given: {"files": [given["files"][0] | {"content": content} | more]}

    mend = in_turn(
        version("", path="lib/a.py"),
        version("import hypothesis\n"),
        version("assert 1 == 2\n"),
        version(LIBRARY["check.py"]),
    )
    late = {"path": "check.py", "beforeDigest": None, "content": STATUS}
    generate = in_turn(lambda _: {"files": [late]}, scripted.generate)
    job = trial.play(
        trial.start(tests=["check.py"], faults=2), prepare_tests=mend, generate=generate
    )

    first, *_, last = trial.inputs("prepare_tests")
    assert trial.problems() == ["path-not-allowed", "new-dependency", "path-not-allowed"]
    assert (len(first["missed"]), last["missed"]) == (2, first["missed"])
    assert "AssertionError" in last["errors"][0]
    assert (job["state"], trial.on_branch(job, "check.py")) == ("done", LIBRARY["check.py"])


def test_three_versions_of_the_tests_are_all_it_gets(trial):
    trial.set_up(files={"check.py": "import lib.b\n"})

    job = trial.play(
        trial.start(tests=["check.py"], faults=2), prepare_tests=lambda _: {"files": []}
    )

    assert (job["reason"], len(trial.asked)) == ("tests-too-weak", 3)


@pytest.mark.slow
def test_converted_tests_must_catch_the_same_faults(trial):
    test = "from lib.b import two\n\n\ndef test_OLD():\n    assert two() == 2\n"
    trial.set_up(files={"tests/test_b.py": test, "tests/__init__.py": ""}, checks=PYTEST)
    toothless = writes(lambda text: text.replace("two() == 2", "two"))

    def generate(given):
        return (scripted.generate if given["errors"] else toothless)(given)

    job = trial.play(trial.start(scope=["tests/**"], faults=2), generate=generate)

    assert "no longer catch" in trial.inputs("diagnose")[0]["errors"][0]
    assert trial.on_branch(job, "tests/test_b.py") == test.replace("OLD", "NEW")


def test_a_difference_rolls_back_and_the_third_of_a_class_revises_the_rules(trial):
    trial.set_up("", LARGER)
    slip = writes(lambda text: text.replace("'c'", "'see'"))

    def generate(given):
        return (scripted.generate if "count right" in given["rulebook"] else slip)(given)

    trial.start(scope=["lib/a.py", "lib/c.py", "lib/d.py"], differential=DUMP)
    job = trial.play(trial.job("approve"), generate=generate)

    assert (job["reason"], job["approval"]["subject"]) == ("approval", "rulebook")
    assert job["commit"] == trial.project.trunk()
    assert "".join(each["file"]["path"][4] for each in trial.inputs("generate")) == "acdacac"
    assert [each["classes"] for each in trial.inputs("diagnose")] == [[], *[["off-by-one"]] * 2]
    assert "[baseline]\nc\n" in report(job)
    assert "[converted]\nsee\n" in report(job)
    job = trial.play(trial.job("approve"), generate=generate)
    assert trial.on_branch(job, "lib/c.py") == "NAME = 'NEW'\nLABEL = 'c'\n"
    assert trial.inputs("plan") == []


def test_a_failed_pilot_revises_at_once_and_spent_passes_keep_the_batches_before(trial, project):
    trial.set_up(files=LARGER)
    trunk = project.trunk()

    def generate(given):
        is_wrong = given["rulebook"] == "v1" or given["file"]["path"] == "lib/b.py"
        return (writes(lambda t: t.replace("1\n", "7\n")) if is_wrong else scripted.generate)(given)

    job = trial.play(trial.start(max_passes=3), generate=generate)

    assert (job["state"], job["reason"], trial.job("show").code) == ("failed", "out-of-passes", 1)
    assert "".join(each["file"]["path"][4] for each in trial.inputs("generate")) == "aaacdbbb"
    assert len(trial.inputs("revise")) == 1
    assert ["NEW" in trial.on_branch(job, f"lib/{name}.py") for name in "ab"] == [True, False]
    assert (project.trunk(), project.status().landings) == (trunk, ())


def test_a_cheap_failure_asks_again_for_that_file_alone_and_reading_is_a_request(trial):
    trial.set_up()
    lazy, curious = (lambda _: {"files": []}), (lambda _: {"files": [], "read": ["check.py", "/x"]})
    generate = in_turn(scripted.generate, lazy, curious, scripted.generate)

    job = trial.play(trial.start(cheap=[["grep", "-q", "NEW", "{file}"]]), generate=generate)

    given = trial.inputs("generate")
    assert (job["state"], "".join(each["file"]["path"][4] for each in given)) == ("done", "abbb")
    assert "fails on lib/b.py" in given[-1]["errors"][0]
    assert [each["content"] for each in given[-1]["context"]] == [LIBRARY["check.py"], None]


def test_a_small_job_that_deletes_a_file_is_planned_after_all(trial):
    trial.set_up(files={"lib/d.py": LARGER["lib/d.py"]})

    def generate(given):
        gone = {"files": [given["file"] | {"content": None}]}
        return gone if given["file"]["path"] == "lib/d.py" else scripted.generate(given)

    job = trial.play(trial.start(cheap=[["test", "-f", "{file}"]]), generate=generate)

    assert (job["state"], len(trial.inputs("plan"))) == ("done", 1)
    assert "lib/d.py is deleted" in report(job)


def test_lessons_with_no_leave_to_write_them_need_an_approval(trial, project):
    trial.set_up("").start()

    def lessons(*evidence):
        return lambda _: {"lessons": [{"trigger": "When", "action": "Do", "evidence": evidence}]}

    job = trial.play(
        trial.job("approve"), retrospective=in_turn(lessons("no.py"), lessons("lib/a.py"))
    )

    assert (job["reason"], job["stage"], trial.problems()) == (
        "approval",
        "retrospective",
        ["no-evidence"],
    )
    assert "When: Do" in job["approval"]["text"]
    job = trial.job("approve").json
    assert (job["state"], "When: Do" in report(job)) == ("done", True)
    assert project.lane.repository.read(job["branch"], "AGENTS.md") is None


def test_a_resume_checks_the_baseline_and_the_differentials_again(trial):
    world = trial.folder / "world"
    world.write_text("calm")
    trial.set_up(AUTO).start(differential=[["cat", str(world)]])

    world.write_text("stormy")
    assert trial.job("resume").json["reason"] == "drift"
    world.write_text("calm")
    assert trial.play(trial.job("resume"))["state"] == "done"


@pytest.mark.needs("bwrap")
def test_in_a_sandbox_neither_the_author_nor_its_code_reaches_the_checkout(trial, project):
    spoil = f"touch {project.path}/spoilt 2>/dev/null"
    author = f'command = "{spoil}; python -S author.py $HOME"\n{AUTO}[sandbox]\n'

    job = trial.set_up(author).start(cheap=[f"{spoil}; true"], differential=[f"{spoil}; echo"]).json

    assert (job["state"], (project.path / "spoilt").exists()) == ("done", False)
