"""No process of a tree outlives it, however the tree or its owner ends."""

import json
import os
import signal
import subprocess
import sys
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deploy.runtime import bounded_log, process
from eventstore import locks
from tests.landing.checks.local.bench import pid_in, runs
from tests.support.project import until

STUBBORN = """setsid sh -c 'trap "" TERM; echo $$ > child; exec sleep 300' & """


@pytest.fixture
def here(tmp_path):
    return {"cwd": tmp_path, "env": {"PATH": os.defpath}, "log": tmp_path / "log"}


def test_output_input_and_exit_code_come_through(here, tmp_path):
    (tmp_path / "in").write_text("question")
    streams = {"stdin": tmp_path / "in", "stdout": tmp_path / "out"}

    ended = process.run("cat; echo aside >&2; exit 3", timeout=60, **streams, **here)

    assert (ended.code, ended.ok, ended.describe()) == (3, False, "exited with 3")
    assert (tmp_path / "out").read_text() == "question"
    assert process.tail(here["log"]) == "aside\n"


@pytest.mark.parametrize(("program", "code"), [("no-such-program", 127), ("/", 126)])
def test_a_command_that_cannot_start_says_so(here, program, code):
    assert process.run((program,), timeout=60, **here).code == code
    assert process.tail(here["log"]).startswith(f"{program}: ")


def test_a_background_child_neither_delays_the_exit_nor_survives_it(here, tmp_path):
    script = STUBBORN + "until [ -s child ]; do sleep 0.01; done"

    ended = process.run(script, timeout=60, grace=0.05, **here)

    assert ended.ok
    assert not runs(pid_in(tmp_path / "child"))


def test_stopping_gives_every_process_its_grace(here, tmp_path):
    tidy = 'trap "echo tidied; exit" TERM; echo $$ > child; while :; do sleep 0.01; done'
    tree = process.start(f"setsid sh -c '{tidy}' & wait", **here)
    pid_in(tmp_path / "child")

    assert tree.stop(grace=60) == process.Exit(-signal.SIGTERM, killed=False) == tree.stop()
    assert "tidied" in process.tail(here["log"])


def test_what_ignores_term_is_killed(here, tmp_path):
    tree = process.start(STUBBORN + "wait", grace=300, **here)
    child = pid_in(tmp_path / "child")

    assert tree.stop(grace=0.05).killed
    assert not runs(child)


def test_a_command_that_kills_its_own_group_leaves_nothing(here, tmp_path):
    script = STUBBORN + "until [ -s child ]; do sleep 0.01; done; kill -KILL 0"

    assert process.run(script, timeout=60, grace=0.05, **here).code == -signal.SIGKILL
    assert not runs(pid_in(tmp_path / "child"))


def test_a_signal_reaches_the_main_process_alone(here, tmp_path):
    script = 'trap "echo reloaded" HUP; sleep 300 & echo $! > child; while :; do wait; done'
    with process.start(script, **here) as tree:
        child = pid_in(tmp_path / "child")
        assert tree.signal(signal.SIGHUP)
        until(lambda: process.tail(here["log"]).count("reloaded") == 1)
        assert runs(child)
    assert not tree.signal(signal.SIGHUP)


def test_the_tree_dies_with_its_owner(tmp_path):
    program = (
        "import json, os, sys; from pathlib import Path; from deploy.runtime import process\n"
        "here = Path(sys.argv[2])\n"
        "tree = process.start(sys.argv[1], cwd=here, env=os.environ, log=here / 'log', grace=.05)\n"
        "print(json.dumps(vars(tree.identity)), flush=True); tree.wait()"
    )
    command = [sys.executable, "-c", program, STUBBORN + "wait", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as owner:
        identity = process.Identity(**json.loads(owner.stdout.readline()))
        child = pid_in(tmp_path / "child")
        owner.kill()

    until(lambda: not process.is_alive(identity))
    assert not runs(child)


def test_a_later_run_ends_a_tree_whose_guardian_was_killed(here, tmp_path):
    tree = process.start(STUBBORN + "wait", **here)
    child = pid_in(tmp_path / "child")
    os.kill(tree.identity.pid, signal.SIGKILL)
    until(lambda: not runs(tree.pid))
    assert runs(child)

    assert process.ensure_gone(tree.identity, grace=0.05)
    assert not runs(child)
    assert tree.wait() == process.Exit(-signal.SIGKILL, killed=True, lost=True)


def test_a_guardian_that_is_killed_before_its_order_is_lost_too(here):
    def kill(identity):
        os.kill(identity.pid, signal.SIGKILL)
        until(lambda: not process.is_alive(identity))

    assert process.run("true", timeout=60, announce=kill, **here).lost


def test_an_identity_never_names_another_process_with_its_pid(here):
    with process.start("sleep 300", **here) as tree:
        for earlier in (replace(tree.identity, started=1), replace(tree.identity, boot="before")):
            assert not process.is_alive(earlier)
            assert process.ensure_gone(earlier, grace=0)
        assert tree.poll() is None
        assert process.ensure_gone(tree.identity)
        assert tree.wait().code == -signal.SIGTERM


def test_nothing_starts_if_its_identity_cannot_be_recorded(here, tmp_path):
    def refuse(_identity):
        raise OSError("disk full")

    with pytest.raises(OSError, match="disk full"):
        process.start("touch started", announce=refuse, **here)
    assert not (tmp_path / "started").exists()


def test_the_guardian_holds_a_lock_that_the_command_cannot_see(here, tmp_path):
    with locks.take(tmp_path / "lock") as lock:
        script = "ls -l /proc/$$/fd; echo $$ > child; exec sleep 300"
        tree = process.start(script, keep_open=[lock.fileno()], **here)
    pid_in(tmp_path / "child")

    assert locks.take(tmp_path / "lock") is None
    assert f"{tmp_path}/lock" not in process.tail(here["log"])
    tree.stop()
    with locks.take(tmp_path / "lock") as free:
        assert free


def test_a_long_log_keeps_its_start_and_its_end(here):
    process.run(("seq", "200000"), timeout=60, log_limit=4096, **here)

    kept = here["log"].read_bytes()
    assert len(kept) <= 4096
    assert kept.startswith(b"1\n2\n")
    assert kept.endswith(b"199999\n200000\n")
    assert bounded_log.CUT in kept


WORDS = st.text("ab", min_size=1, max_size=5).map(str.encode)


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(secrets=st.lists(WORDS, min_size=1, max_size=3), chunks=st.lists(WORDS, max_size=8))
def test_masking_does_not_depend_on_how_output_is_split(tmp_path_factory, secrets, chunks):
    def logged(pieces):
        path = tmp_path_factory.getbasetemp() / "masked.log"
        path.unlink(missing_ok=True)
        log = bounded_log.Log(str(path), 1000, secrets)
        for piece in pieces:
            log.write(piece)
        log.close()
        return path.read_bytes()

    assert logged(chunks) == logged([b"".join(chunks)])
    assert not any(secret in logged(chunks) for secret in secrets)


def test_a_url_is_masked_wherever_the_output_is_split(tmp_path):
    said = b"\xff no db://ada:hunter2@host/x, nor db://host?password=sesame"
    for cut in range(len(said)):
        log = bounded_log.Log(str(tmp_path / str(cut)), 1000, [])
        log.write(said[:cut])
        log.write(said[cut:])
        log.close()

        masked = b"\xff no db://***@host/x, nor db://host?password=***"
        assert (tmp_path / str(cut)).read_bytes() == masked
