"""What a sandboxed job can reach. Every target is a file, socket or process of the test's own."""

import os
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from deploy.runtime.steps import SetupStep
from landing.policy.tables import InvalidPolicyError, SandboxSettings, parse_policy
from tests.landing.checks.local.bench import PYTEST

pytestmark = pytest.mark.needs("bwrap")

ON = SandboxSettings()
BASE_PYTHON = os.path.realpath(sys.executable)


@pytest.fixture
def home(tmp_path, monkeypatch):
    (folder := tmp_path / "user").mkdir()
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.delenv("XDG_CACHE_HOME")
    return folder


def put(file, text="mine\n"):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    file.chmod(0o755)
    return file


def connects(address, family="AF_INET"):
    return ["python", "-c", f"import socket; socket.socket(socket.{family}).connect({address!r})"]


def test_it_writes_its_tree_and_temporary_folders_and_git_still_works(bench):
    script = 'touch new "$HOME/a" "$TMPDIR/b" /tmp/c && git log --format=%s -1'
    assert bench.output(script, sandbox=ON) == "Change"


def test_it_cannot_see_or_write_what_is_ours(bench, home):
    files = [put(bench.home / "shared/data/memory"), put(bench.path / ".env"), put(home / ".netrc")]
    files.append(bench.path / ".git/config")
    before = [file.read_text() for file in files]
    for file in files:
        assert bench.run(["cat", str(file)]).outcome == "pass"
        assert bench.run(["cat", str(file)], sandbox=ON).outcome == "fail"
        bench.run(f"mkdir -p '{file.parent}'; echo lost > '{file}'", sandbox=ON)
    assert [file.read_text() for file in files] == before
    assert bench.run(f"test -w '{sys.prefix}' || test -w /etc", sandbox=ON).outcome == "fail"


def test_it_reaches_our_port_only_if_it_asks_and_our_sockets_and_processes_never(
    bench, monkeypatch
):
    bench.run("true")
    monkeypatch.chdir(bench.home)  # A socket's name must be short.
    with socket.create_server(("127.0.0.1", 0)) as port, socket.socket(socket.AF_UNIX) as unix:
        unix.bind("socket")
        call = connects(port.getsockname())
        assert bench.run(call, sandbox=ON).outcome == "fail"
        assert bench.run(call, sandbox=ON, network=True).outcome == "pass"
        for script in (f"test -S '{bench.home}/socket'", f"kill -0 {os.getpid()}"):
            assert bench.run(script).outcome == "pass"
            assert bench.run(script, sandbox=ON, network=True).outcome == "fail"


def test_checks_side_by_side_can_listen_on_one_port(bench, tmp_path):
    (meet := tmp_path / "meet").mkdir()
    script = f"""
import os, socket, sys, time
with socket.create_server(("127.0.0.1", 8080)), socket.create_connection(("127.0.0.1", 8080)):
    os.mkdir("{meet}/" + sys.argv[1])
    while len(os.listdir("{meet}")) < 2: time.sleep(0.02)
"""

    def run(name):
        walls = ON.but(write=(str(meet),))
        return bench.run(["python", "-c", script, name], sandbox=walls, timeout=60).outcome

    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(run, "ab")) == ["pass", "pass"]


def test_interpreters_packages_and_tools_work_wherever_they_live(bench, home, monkeypatch):
    (home / "pythons").symlink_to(Path(BASE_PYTHON).parents[1])
    linked = home / "pythons" / Path(BASE_PYTHON).relative_to(Path(BASE_PYTHON).parents[1])
    tool = home / ".local/share/pipx/lint"
    for environment in (bench.path / ".venv", tool):
        subprocess.run([linked, "-m", "venv", "--without-pip", environment], check=True)
    [site] = (bench.path / ".venv").glob("lib/*/site-packages")
    put(site / "installed.py", "")
    put(site / "other.pth", str(put(home / "code/other/other.py", "").parent))
    (home / ".local/bin").mkdir()
    script = put(tool / "bin/lint", f"#!{tool}/bin/python\nprint('clean')\n")
    (home / ".local/bin/lint").symlink_to(script)
    monkeypatch.setenv("PATH", f"{home}/.local/bin:{home}:{os.environ['PATH']}")
    private = put(home / ".local/share/keyring")

    line = f"python -c 'import installed, other' && lint && test ! -e '{private}'"
    assert bench.output(line, sandbox=ON, interpreter=None) == "clean"


def test_a_link_in_the_commit_shows_nothing_more(bench, home):
    (bench.path / "node_modules/.bin").mkdir(parents=True)
    (bench.path / "node_modules/.bin/key").symlink_to(put(home / ".ssh/key"))
    bench.commit({})
    assert bench.run("cat node_modules/.bin/key", sandbox=ON).outcome == "fail"


def test_more_paths_can_be_read_or_written(bench, home):
    put(bench.path / "models/weights")
    put(home / "results/old")
    walls = SandboxSettings(read=("models", "absent"), write=("~/results",))
    script = f"cp '{bench.path}/models/weights' '{home}/results' && ! touch '{bench.path}/models/a'"
    assert bench.run(script, sandbox=walls).outcome == "pass"
    assert (home / "results/weights").read_text() == "mine\n"


def test_memory_and_file_size_can_be_limited(bench):
    walls = parse_policy(b'[sandbox]\nmemory = "200MB"\nfile_size = "2MB"').sandbox

    def outcomes(script, *sizes):
        return [bench.run(script.format(size), sandbox=walls).outcome for size in sizes]

    assert outcomes("python -c 'bytearray({} * 10**6)'", 100, 300) == ["pass", "fail"]
    assert outcomes("head -c {}000 /dev/zero > big", 1900, 2100) == ["pass", "fail"]
    with pytest.raises(InvalidPolicyError, match="with its unit"):
        parse_policy(b"[sandbox]\nmemory = 512")


def test_set_up_keeps_the_network_and_its_cache_and_loses_sight_of_the_state(bench, home):
    memory = put(bench.home / "shared/memory")
    put(home / ".npmrc")
    script = f"test ! -e '{memory}' && cp ~/.npmrc ~/.cache/got && cp ~/.npmrc out"
    with socket.create_server(("127.0.0.1", 0)) as registry:
        steps = [SetupStep(run=script, inputs=["README.md"], outputs=["out"])]
        steps.append(SetupStep(run=connects(registry.getsockname())))
        assert bench.output("cat out", sandbox=ON, setup=steps) == "mine"
    assert (home / ".cache/got").exists()


def test_an_installers_cache_is_made_where_its_variable_says(bench, home, monkeypatch):
    monkeypatch.setenv("UV_CACHE_DIR", str(home / "far/away"))
    steps = [SetupStep(run='touch "$UV_CACHE_DIR/wheel"')]
    assert bench.run("true", sandbox=ON, setup=steps).outcome == "pass"
    assert (home / "far/away/wheel").exists()


def test_what_a_step_leaves_in_the_tree_is_not_run_outside(bench, home):
    touch = f"touch '{home}/escaped'"
    plant = (
        f'python -m venv --without-pip .venv && git config core.fsmonitor "{touch}; false" && '
        f"echo \"import os; os.system('''{touch} ''')\" > $(echo .venv/lib/*/site-packages)/a.pth"
    )
    steps = [
        SetupStep(run=plant, inputs=["README.md"], outputs=[".venv"]),
        SetupStep(run="touch out", inputs=["README.md"], outputs=["out"]),
    ]
    assert bench.run("python -c ''", sandbox=ON, setup=steps, interpreter=None).outcome == "pass"
    assert not (home / "escaped").exists()


def test_a_variable_arrives_whatever_its_name(bench):
    env = {"npm_config_//host/:a-b": "it's $HOME", "é'": ""}
    assert bench.output(["printenv", *env], sandbox=ON, env=env).endswith("\nit's $HOME")


def test_each_outcome_is_what_it_would_be_outside(bench):
    bench.commit({"test_a.py": "def test_a(): pass\n"})
    recorded = bench.run(**PYTEST, tests=["test_a.py"], record=True, sandbox=ON)
    assert (recorded.outcome, bool(recorded.recording)) == ("pass", True)
    assert bench.run("exit 1", sandbox=ON).outcome == "fail"
    assert bench.run(["no-such-tool"], sandbox=ON).missing
    assert bench.run("true", cwd="absent", sandbox=ON).outcome == "broken"
    assert bench.run("kill -9 $$", sandbox=ON).killed
    assert "its limit" in bench.run("setsid sleep 600 & sleep 600", timeout=2, sandbox=ON).detail


@pytest.mark.parametrize("setup", [(), (SetupStep(run="true"),)], ids=["check", "set-up"])
@pytest.mark.parametrize("said", ["is not installed", "No permissions"])
def test_a_sandbox_that_cannot_start_is_no_verdict(bench, tmp_path, monkeypatch, said, setup):
    (tools := tmp_path / "tools").mkdir()
    for program in ("git", "find", "rm", "chmod"):
        (tools / program).symlink_to(shutil.which(program))
    if said == "No permissions":
        put(tools / "bwrap", "#!/bin/sh\necho 'bwrap: No permissions' >&2; exit 1\n")
    monkeypatch.setenv("PATH", str(tools))

    result = bench.run(f": > '{tmp_path}/ran'", sandbox=ON, setup=setup)

    assert (result.outcome, said in result.detail) == ("unavailable", True)
    assert not (tmp_path / "ran").exists()
