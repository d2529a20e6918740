"""Repositories and answers with which a refactor could pass falsely, lose work or get stuck."""

import os

import pytest

from tests.landing.authoring import scripted
from tests.landing.authoring.trial import AUTO, CHECK, LARGER, LIBRARY, in_turn, report, writes

LATIN = b"# caf\xe9\n"


def test_code_whose_class_of_path_skips_the_checks_is_judged_all_the_same(trial):
    skill = {"skills/s.py": "NAME = 'OLD'\nLOW = 1\nHIGH = 2\n"}
    check = "from skills.s import *\n\nassert (LOW, HIGH) == (1, 2), 'out of range'\n"
    trial.set_up(files=skill | {"check.py": check})
    generate = in_turn(writes(lambda text: text.replace("1", "7")), scripted.generate)

    job = trial.play(trial.start(scope=["skills/**"]), generate=generate)

    assert "LOW = 1" in trial.on_branch(job, "skills/s.py")
    assert "out of range" in report(job)


def test_a_check_that_would_not_run_for_the_scope_catches_nothing(trial):
    job = trial.set_up(checks=CHECK + 'paths = ["other/**"]\n').start().json

    assert job["reason"] == "tests-too-weak"


def test_a_checks_script_and_names_that_no_answer_could_hold_are_left_out(trial):
    odd = {os.fsdecode(b"lib/caf\xe9.py"): "A = 1\n", "lib/a\\b.py": "A = 1\n"}
    trial.set_up(files=odd | {"lib/-né w\n'.py": "\ufeffNAME = 'OLD'\r\n"})

    job = trial.play(trial.start(scope=["lib/**", "check.py"], cheap=[["test", "-f", "{file}"]]))

    asked = [each["file"]["path"] for each in trial.inputs("generate")]
    assert asked == ["lib/-né w\n'.py", "lib/a.py", "lib/b.py"]
    assert trial.on_branch(job, asked[0]) == "\ufeffNAME = 'NEW'\r\n"


def test_a_file_that_is_not_text_is_never_offered_as_absent(trial):
    files = {"lib/index.py": LATIN, "more.py": LATIN, "check.py": "import lib.b\n"}

    def overwrite(given):
        return {"files": [{"path": "more.py", "beforeDigest": None, "content": ""}]}

    def mend(given):
        return {"files": [given["files"][-1] | {"content": LIBRARY["check.py"]}]}

    started = trial.set_up(files=files).start(
        tests=["more.py", "check.py"], assembly=["lib/index.py"], faults=2
    )
    job = trial.play(started, prepare_tests=in_turn(overwrite, mend))

    assert (job["state"], trial.problems()) == ("done", ["path-not-allowed"])
    assert trial.inputs("generate")[0]["assembly"] == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("shown", "told"),
    [
        ("echo https://user:$label@host/", "masked"),
        ("echo $label >/dev/stderr; echo end >/dev/stderr", "+see"),
        ("seq 50000 | tr -d '\\n'; echo =$label", "50000=see"),
        ('seq 60000 | sed "2~2s/$/ $label/"', "+2 see"),
    ],
    ids=["masked", "reopened", "one-line", "many-lines"],
)
def test_a_difference_is_found_and_told_wherever_it_lies(trial, shown, told):
    trial.set_up(files=LARGER)
    command = f"pwd; label=$(sed -n \"s/LABEL = '\\(.*\\)'/\\1/p\" lib/c.py); {shown}"
    started = trial.start(scope=["lib/a.py", "lib/c.py"], differential=[command])

    def generate(given):
        slip = writes(lambda text: text.replace("'c'", "'see'"))
        return (scripted.generate if given["errors"] else slip)(given)

    job = trial.play(started, generate=generate)

    assert "LABEL = 'c'" in trial.on_branch(job, "lib/c.py")
    assert told in trial.inputs("diagnose")[0]["errors"][0]


def test_a_differential_that_cannot_import_the_code_or_never_stops_printing_is_named(trial):
    trial.set_up(files={"tools/dump.py": "import lib.a\n"})

    for command in (["python", "-S", "tools/dump.py"], "python -S absent.py | sort", ["yes"]):
        assert trial.start(differential=[command]).error == "command-broken"


def test_the_approval_names_a_kind_of_file_that_a_cheap_command_fails_on(trial):
    trial.set_up("", {"lib/notes.txt": "Not Python at all.\n"})

    job = trial.start(cheap=[["python", "-S", "-m", "py_compile", "{file}"]]).json

    assert "fails now on lib/notes.txt," in job["approval"]["text"]


def test_an_answer_that_strays_or_asks_for_too_much_is_refused_and_the_job_goes_on(trial):
    trial.set_up(files={"big.txt": "#" * 2**21})

    def convention(path):
        entry = {"path": path, "text": "Say\0 NEW.", "evidence": ["lib/a.py"]}
        return lambda _: {"lessons": [], "conventions": [entry]}

    job = trial.play(
        trial.start(writeback=["**/AGENTS.md"]),
        generate=in_turn(lambda _: {"files": [], "read": ["big.txt"]}, scripted.generate),
        retrospective=in_turn(convention("lib/a.py/AGENTS.md"), convention("AGENTS.md")),
    )

    assert trial.problems() == ["read-too-much", "bad-path"]
    assert "- Say NEW." in trial.on_branch(job, "AGENTS.md")


def test_a_change_to_the_assembly_alone_is_a_change(trial):
    trial.set_up(files={"lib/index.py": "ALL = []\n"})
    need = {"id": "a", "path": "lib/index.py", "instruction": "List a."}

    job = trial.play(
        trial.start(assembly=["lib/index.py"]),
        generate=lambda _: {"files": [], "needs": [need]},
        assemble=lambda given: {"files": [given["files"][0] | {"content": ""}], "resolved": ["a"]},
    )

    assert job["state"] == "done"


@pytest.mark.needs("bwrap")
def test_a_sandbox_that_trunk_gains_in_mid_job_holds_from_then_on(trial, project):
    spoilt = project.path / "spoilt"
    started = trial.set_up().start(cheap=[f"grep -q NEW lib/a.py && touch {spoilt}; true"])
    trial.amend_policy(AUTO, f"{AUTO}[sandbox]\n")

    assert (trial.play(started)["state"], spoilt.exists()) == ("done", False)
