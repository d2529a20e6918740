"""`landing doctor --deploy`."""

import socket
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from deploy.releases import locks
from landing.onboarding import processes
from landing.onboarding.rules.amending import Amendment, amended
from landing.onboarding.rules.trial import Trial, conclusions
from landing.policy.tables import parse_policy
from landing.rollout.plan import folders_of
from tests.landing.onboarding.test_doctor import doctor
from tests.support.project import SHOP

AGENT = """
import http.server, os, pathlib, sys
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        pathlib.Path("prompts/each.md").read_text()
        self.send_response(200 if self.path == "/healthz" else 404)
        self.end_headers()
for name in ("each", "once"):
    pathlib.Path(f"prompts/{name}.md").read_text()
os.makedirs("brain/chats")
pathlib.Path("data/seen").write_text("by the trial")
if __name__ == "__main__":
    http.server.HTTPServer(("127.0.0.1", PORT), Handler).serve_forever()
"""
TRIAL = ("--deploy", "--watch=0")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.mark.slow
def test_each_step_from_init_to_up_names_the_next(project):
    port, policy = free_port(), project.path / "landing.toml"
    files = {"prompts/each.md": "", "prompts/once.md": "", ".gitignore": "data/\n"}
    project.commit({**files, "main.py": AGENT.replace("PORT", str(port))})
    project.write({"data/seen": "by its owner"})
    assert "landing doctor --deploy --write" in project.cli("init", "--home", project.home).out
    # The port is asked for by name, since a slow start may outlast the look for one.
    ready = f'#[deploy]\n#ready = {{ http = "http://127.0.0.1:{port}/healthz" }}'
    policy.write_text(draft := policy.read_text().replace("#[deploy]", ready))
    events = project.events()

    code, found = doctor(project, *TRIAL)
    assert (code, policy.read_text()) == (0, draft)
    assert "brain/" in found["state-not-shared"]["message"]
    assert "read prompts/once.md only" in found["read-at-start"]["message"]

    assert "git commit" in project.cli("doctor", *TRIAL, "--write").out
    written = tomllib.loads(policy.read_text())
    assert written["deploy"]["shared"] == ["data/", "brain/"]
    assert written["paths"]["hot"] == ["prompts/**", "!**/*.py", "!prompts/once.md"]
    assert (project.path / "data/seen").read_text() == "by its owner"
    assert project.events() == events
    assert not {"trial", "shared", "releases"} & {path.name for path in project.home.iterdir()}

    project.commit({"landing.toml": policy.read_text()})
    assert "landing up" in project.cli("doctor", "--json").json["next"]


@pytest.mark.slow
def test_the_url_at_which_the_process_answers_becomes_ready(project):
    port, script = free_port(), "while ! test -e up; do :; done; wait"  # Busy until it listens.
    serve = AGENT.replace("PORT), Handler).serve_forever()", f"{port}), Handler)")
    serve = serve.replace("http.server.HTTPServer", "server = http.server.HTTPServer")
    files = {**SHOP, "prompts/each.md": "", "prompts/once.md": ""}
    files["main.py"] = serve + "    open('up', 'w')\n    server.serve_forever()\n"
    project.start(f"[deploy]\ncommand = 'python main.py & {script}'\nshared = ['data/']", files)

    doctor(project, *TRIAL, "--write")

    ready = tomllib.loads((project.path / "landing.toml").read_text())["deploy"]["ready"]
    assert ready == {"http": f"http://127.0.0.1:{port}/healthz"}


def test_a_start_is_measured_by_the_work_of_the_process_and_its_children():
    work = "import time\nwhile time.process_time() < 0.2: pass"
    script = f"{sys.executable} -c '{work}'; echo done; read line"
    with subprocess.Popen(["sh", "-c", script], stdin=-1, stdout=-1) as shell:
        shell.stdout.readline()
        assert 0.15 < processes.cpu_seconds(shell.pid) < 5


def test_a_command_that_fails_is_quoted_and_is_not_put_in_force(project):
    project.start("#[deploy]\n#command = 'echo no key; exit 3'\n#ready = { run = 'false' }\n")

    code, found = doctor(project, *TRIAL, "--write")

    assert code == 1
    assert "no key" in Path(found["crashed"]["log"]).read_text()
    assert found["crashed"]["message"].endswith("exited with 3 before it was ready. no key")
    assert project.git("status", "--porcelain") == ""


def test_in_a_workspace_git_works_and_what_it_looks_at_is_not_taken_for_read(project):
    deploy = "[deploy]\nworkspace = true\nready = { run = 'test -e .git/up' }\n"
    command = "command = 'git status && touch .git/up && exec sleep 600'\n"
    project.start(deploy + command, {**SHOP, "uv.lock": ""})

    code, found = doctor(project, *TRIAL)

    assert (code, found.keys() - {"idle-glob", "unchecked"}) == (0, {"packages-shared"})


@pytest.mark.slow
def test_only_a_drafts_failing_type_check_is_commented_out(project):
    table = '[[check]]\nname = "{}"\nrun = [\n    "false",\n]\n\n'.format
    draft, policy = table("ui-types") + table("tests"), project.path / "landing.toml"
    project.commit(SHOP)
    project.write({"landing.toml": draft})
    project.cli("init", "--home", project.home)

    def written():
        found = project.cli("doctor", "--json", *TRIAL, "--write").json["findings"]
        outcomes = [each["outcome"] for each in found if each["code"] == "trunk-red"]
        return outcomes, [check.name for check in parse_policy(policy.read_bytes()).checks]

    assert written() == (["warning", "problem"], ["tests"])
    project.write({"landing.toml": table("types")})
    assert written() == (["problem"], ["types"])
    project.commit({"landing.toml": draft})
    assert written() == (["problem", "problem"], ["ui-types", "tests"])


def test_no_second_agent_is_started_and_write_needs_deploy(project):
    project.start("[deploy]\ncommand = 'touch $LANDING_REPO/started'\n")

    with locks.held(folders_of(project.lane), "supervisor"):
        assert "agent-running" in doctor(project, *TRIAL)[1]
    assert project.cli("doctor", "--write").code == 2
    assert not (project.path / "started").exists()


POLICY = """\
[paths]
hot = ["skills/**", "!**/*.py"]  # read afresh
docs = ["*.md"]
inert = ["tests/**"]

[[check]]
name = "tests"
runner = "pytest"
paths = ["**", "!*.md", "!ui/**"]

[deploy]
command = "agent"
ready = { notify = true }

# Slows a runaway.
#[limits]
"""
FILES = ["skills/a.md", "SOUL.md", "README.md", "tests/fake.py", "bot/a.py", "bot/memory.json"]


def amendments(policy=POLICY, **seen):
    seen = {"read_first": (), "read_later": (), "built": {*FILES, "bot/", "skills/"}, **seen}
    found = conclusions(Trial(log="", **seen), parse_policy(policy.encode()), FILES)
    return [amendment for _, amendment in found if amendment]


@pytest.mark.parametrize(
    ("seen", "wanted"),
    [
        (
            {"written": ["bot/a.db", "bot/a.db-wal", "a.pid", ".cache/", ".cache/a"]},
            {"shared": ["bot/a.db"]},
        ),
        (
            {"written": ["bot/memory.json", "usr/", "usr/a/", "usr/a/b"]},
            {"shared": ["bot/memory.json", "usr/"]},
        ),
        ({"written": ["bot/a.py", "skills/new/", "skills/new/a.md"]}, {"workspace": True}),
        (
            {"read_first": FILES, "read_later": ["skills/a.md"]},
            {"core": ["README.md", "SOUL.md", "tests/fake.py"]},
        ),
        ({"read_later": ["SOUL.md"]}, {"core": ["SOUL.md"]}),
    ],
)
def test_what_was_seen_becomes_an_amendment(seen, wanted):
    assert amendments(**seen) == [Amendment(**wanted)]


def test_with_a_reload_hook_a_hot_file_may_be_read_once():
    policy = POLICY.replace("[deploy]", "[deploy]\nreload = { signal = 'HUP' }")

    assert amendments(read_first=["skills/a.md"]) == [Amendment(core=["skills/a.md"])]
    assert amendments(policy, read_first=["skills/a.md"]) == []


def test_an_amendment_keeps_the_layout_and_lets_checks_see_what_became_core():
    change = Amendment(shared=["usr/"], core=["SOUL.md", "skills/a.md"], workspace=True)

    assert amended(POLICY, [change], FILES) == (
        POLICY.replace('["skills/**", "!**/*.py"]', "[]")
        .replace('"!*.md", ', "")
        .replace('["*.md"]', '["*.md", "!SOUL.md"]')
        .replace("true }\n", 'true }\nshared = ["usr/"]\nworkspace = true\n')
    )
