"""Checks that are plain commands: outcomes, placeholders, limits and the environment."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from landing.checks.local.invocation import LOG_LIMIT
from tests.landing.checks.local.bench import pid_in, runs


@pytest.mark.parametrize(
    ("run", "outcome", "said"),
    [
        ("true", "pass", ""),
        ("exit 3", "fail", "`exit 3` exited with 3."),
        ("kill -SEGV $$", "fail", "Segmentation fault"),
        ("kill -KILL $$", "broken", "signal 9"),
        ("exit 75", "unavailable", "75"),
        (["no-such-tool", "-v"], "broken", "no-such-tool: command not found"),
        ("true && no-such-tool", "broken", "no-such-tool: "),
        (["./README.md"], "broken", "Permission denied"),
        (["python", "-m", "no_such_tool"], "broken", "No module named no_such_tool"),
        (["python", "tools/gone.py"], "broken", "can't open file 'tools/gone.py'"),
    ],
)
def test_the_outcome_follows_the_exit(bench, run, outcome, said):
    result = bench.run(run)

    assert result.outcome == outcome
    assert said in result.detail


def test_a_missing_folder_or_interpreter_is_named(bench):
    assert "ui: working directory not found" in bench.run("true", cwd="ui").detail
    assert "env/bin/python was not found" in bench.run("true", interpreter="env/bin/python").detail
    assert bench.executor.environment(bench.job("true", interpreter="env/bin/python")) is None


def test_a_time_limit_ends_the_whole_tree(bench, tmp_path):
    result = bench.run(f"setsid sleep 300 & echo $! > {tmp_path}/pid; wait", timeout=1)

    assert result.outcome == "broken"
    assert "limit of 1 s" in result.detail
    assert not runs(pid_in(tmp_path / "pid"))


def test_cancelling_ends_the_whole_tree(bench, tmp_path):
    cancelled = threading.Event()
    with ThreadPoolExecutor() as threads:
        script = f"setsid sleep 300 & echo $! > {tmp_path}/pid; wait"
        running = threads.submit(bench.run, script, cancelled)
        child = pid_in(tmp_path / "pid")
        cancelled.set()

    assert running.result().outcome == "unavailable"
    assert not runs(child)


def test_a_flood_of_output_leaves_a_small_log_and_a_telling_excerpt(bench):
    bench.commit({"app.ts": ""})
    script = r"yes noise | head -c 9000000; printf '\033[31mapp.ts(4,2): error\0 \377\n'; seq 400"

    result = bench.run(script + "; exit 2")

    assert bench.log.stat().st_size < LOG_LIMIT + 1000
    assert result.excerpt == "app.ts(4,2): error \ufffd"
    assert result.implicated == ("app.ts",)


def test_a_file_check_runs_once_for_each_file_and_names_the_line(bench):
    check = 'grep -q title "$1" || { echo "$1:3: no title"; exit 1; }'
    files = {"skills/-a b.md": "title", "skills/$(b).md": "title", "skills/c.md": ""}
    bench.commit(files)
    settings = {"run": ["sh", "-c", check, "sh", "{file}"], "cwd": "skills", "files": list(files)}

    [failure] = bench.run(**settings).failures

    assert (failure.id, failure.file, failure.line) == ("skills/c.md", "skills/c.md", 3)
    assert failure.message == "c.md:3: no title"
    assert bench.run(**settings, only=["skills/-a b.md"]).outcome == "pass"


def test_with_no_file_it_is_enough_that_the_tool_starts(bench):
    bench.commit({"check.py": "import sys; sys.argv[1]"})

    assert bench.run(["python", "check.py", "{file}"]).outcome == "pass"
    assert bench.run(["python", "gone.py", "{file}"]).outcome == "broken"
    assert bench.run(["no-such-tool", "{tests}"]).outcome == "broken"


def test_a_list_too_long_for_one_command_line_is_run_in_parts(bench, tmp_path):
    tests = [f"tests/{'deep/' * 40}test_{number}.py" for number in range(12_000)]
    script = f'printf "%s\\n" "$@" >> {tmp_path}/seen; [ "$1" != {tests[0]} ]'

    result = bench.run(["sh", "-c", script, "sh", "{tests}"], tests=tests)

    assert (tmp_path / "seen").read_text().split() == tests
    assert result.outcome == "fail"
    assert len(result.reproduce) < 1000


def test_a_check_gets_a_small_environment_and_a_home_of_its_own(bench, monkeypatch):
    for name in ("AGENT_KEY", "PYTHONPATH", "GIT_INDEX_FILE", "PASSED"):
        monkeypatch.setenv(name, "/x")

    lines = bench.output("env; touch ~/state", env={"MODE": "test"}, pass_env=["PASSED", "UNSET"])
    seen = dict(line.split("=", 1) for line in lines.splitlines())
    bench.executor.close()

    assert not {"AGENT_KEY", "PYTHONPATH", "GIT_INDEX_FILE", "UNSET"} & seen.keys()
    assert (seen["MODE"], seen["PASSED"], seen["CI"]) == ("test", "/x", "true")
    assert seen["HOME"] != os.environ.get("HOME")
    assert not os.path.exists(seen["HOME"])


def test_the_projects_programs_on_the_path_are_the_commits(bench, monkeypatch):
    bench.write({"bin/lint": "#!/bin/sh\necho committed"})
    (bench.path / "bin/lint").chmod(0o755)
    bench.commit({})
    bench.write({"bin/lint": "#!/bin/sh\necho uncommitted"})
    monkeypatch.setenv("PATH", f"{bench.path}/bin:{os.environ['PATH']}")

    assert bench.output("lint") == "committed"


def test_secrets_are_masked_in_the_log_and_the_result(bench, monkeypatch):
    monkeypatch.setenv("CERT", "first-line\nsecond-line")
    env = {"API_TOKEN": "swordfish", "MODE": "testing"}

    result = bench.run('echo "$CERT" $API_TOKEN $MODE; exit 1', env=env, pass_env=["CERT"])

    assert result.excerpt == "***\n*** *** testing"
    assert not any(word in repr(result) + bench.log.read_text() for word in ("-line", "sword"))


def test_the_environments_digest_moves_only_with_what_a_check_would_see(bench, monkeypatch):
    job = bench.job("true", pass_env=["PASSED"])
    before = bench.executor.environment(job)

    monkeypatch.setenv("UNRELATED", "1")
    assert bench.executor.environment(job) == before
    monkeypatch.setenv("PASSED", "1")
    assert bench.executor.environment(job) != before


def test_a_home_that_cannot_be_written_is_nobodys_fault(bench):
    bench.home.mkdir()
    (bench.home / "trees").write_text("in the way")

    assert bench.run("true").outcome == "unavailable"


def test_a_tree_that_a_check_left_deep_and_closed_does_not_stop_the_next(bench, monkeypatch):
    monkeypatch.setattr("landing.checks.local.scratch._LONGEST_CLEAN", 0.5)
    nest = "import os\nfor _ in range(2000): os.mkdir('d'); os.chdir('d')"

    assert bench.run(["sh", "-c", 'python -c "$0" && chmod 0 d', nest]).outcome == "pass"
    assert bench.run("test ! -e d").outcome == "pass"
