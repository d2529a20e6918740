"""Drafts follow what the code does. These use the real selector, on files held in memory."""

import hashlib
import json

import pytest

from affected_tests import Selector
from landing.onboarding.rules.drafting.draft import draft
from landing.onboarding.rules.drafting.sections import render
from landing.onboarding.rules.drafting.survey import Interpreter, Survey
from landing.onboarding.rules.findings import of_class, of_usage
from landing.onboarding.survey import sources_of
from landing.policy.tables import parse_policy
from tests.landing.onboarding.test_drafting import TEST, adopt, package, uncommented, venv

MAIN = 'if __name__ == "__main__":\n    serve()\n'
SCRIPT = "[project]\nname = 'bot'\nscripts.bot = 'bot.cli:main'\n"


class Files:
    def __init__(self, texts):
        self._contents = {path: text.encode() for path, text in texts.items()}

    def files(self):
        return {path: hashlib.sha1(it).hexdigest() for path, it in self._contents.items()}

    def read(self, paths):
        return ((path, self._contents[path]) for path in paths)


def sources(files):
    tree = Files(files)
    return sources_of(tree, Selector(tree, tree))


def drafted(files, ignored=(), programs=("npm", "uv"), interpreter=None):
    interpreter = interpreter or venv("pytest")
    machine = {"on_path": programs.__contains__, "interpreters": [interpreter]}
    return render(
        draft(Survey(**vars(sources(files)), **machine, ignored=ignored, spare=interpreter))
    )


def in_full(files, **machine):
    return parse_policy(uncommented(drafted(files, **machine)).encode())


def class_of(path, files):
    policy = in_full({path: "", **files})
    return next(k for k in ("docs", "hot", "ui", "inert", "core") if of_class(policy, [path], k))


@pytest.mark.parametrize(
    ("path", "files", "kind"),
    [
        ("SOUL.md", {"bot.py": "open('SOUL.md')"}, "core"),
        ("SOUL.md", {"bot.py": "open(f'{name}.md')"}, "core"),
        ("SOUL.md", {"bot.js": "readFileSync('./SOUL.md')"}, "core"),
        ("SOUL.md", {"main.go": 'os.ReadFile("SOUL.md")'}, "core"),
        ("SOUL.md", {"bot.py": "", "config.yaml": "persona: SOUL.md"}, "core"),
        ("SOUL.md", {"bot.py": "# see SOUL.md\n"}, "docs"),
        ("README.md", {"bot.py": "open('SOUL.md')", "SOUL.md": ""}, "docs"),
        ("README.md", {"setup.py": "open('README.md')"}, "docs"),
        ("README.md", {"tests/test_a.py": "def test_a(): open('README.md')"}, "inert"),
        ("docs/faq/a.md", {"bot.py": "FAQ = Path(__file__).parent / 'docs'"}, "core"),
        ("docs/a.md", {"bot.py": "CATEGORIES = ['docs', 'mail']"}, "docs"),
        ("docs/a.md", {"bot.py": "open('docs/b.md')", "docs/b.md": ""}, "docs"),
        ("tests/fakes.py", {"bot.py": "import tests.fakes", **TEST}, "core"),
        ("tests/fakes.py", {"bot.py": "", **TEST}, "inert"),
        ("webui/settings/skills/list.html", {"bot.py": ""}, "core"),
        ("site/parts/skills/help.md", {"site/index.html": ""}, "core"),
        ("prompts/a.json", {"bot.js": "import a from './prompts/a.json'"}, "core"),
        ("prompts/a.json", {"bot.js": "readFileSync('./prompts/a.json')"}, "hot"),
        ("site/a.md", {"site/package.json": package(["vitepress", "vue"], build="x")}, "docs"),
    ],
)
def test_a_class_depends_on_who_uses_the_file(path, files, kind):
    assert class_of(path, files) == kind


@pytest.mark.parametrize(
    "files",
    [
        {"pytest.ini": "[pytest]\ntestpaths = testing\n", "testing/test_a.py": "def test(): 1"},
        {"bot/test_a.py": "def test(): 1", "bot/main.py": "from bot import test_writer"},
        {"bot/test_a.py": "def test(): 1", "bot/test_writer.py": "class TestWriter(Tool): 1"},
    ],
)
def test_a_module_that_is_only_named_like_a_test_is_core(files):
    files = {"bot/__init__.py": "", "bot/test_writer.py": "def test_code(): 1", **files}
    [test] = [path for path in files if path.endswith("test_a.py")]

    assert (class_of("bot/test_writer.py", files), class_of(test, files)) == ("core", "inert")


def test_breaking_a_root_file_that_the_agent_loads_runs_its_readers_tests(project):
    files = {
        "bot.py": "def soul():\n    return open('SOUL.md').read()\n",
        "tests/test_bot.py": "import bot\n\ndef test_it():\n    assert 'kind' in bot.soul()\n",
        "tests/test_a.py": "def test_it():\n    assert open('prompts/a.md')\n",
    }
    adopt(project, {**files, "SOUL.md": "Be kind.", "README.md": "", "prompts/a.md": ""})

    assert project.land("harden", {"SOUL.md": "Be curt."}).reason == "check-failed"


def test_the_doctor_names_what_a_policy_wrongly_calls_unread():
    files = {"bot.py": "import test_writer\nopen('SOUL.md')", "test_writer.py": "", "SOUL.md": ""}
    policy = parse_policy(b"[paths]\ndocs = ['*.md']\ninert = ['test_*.py']")

    [found] = of_usage(policy, sources(files))
    assert "SOUL.md (bot.py), test_writer.py (bot.py)" in found.message
    assert not list(of_usage(in_full(files), sources(files)))


@pytest.mark.parametrize(
    ("files", "ignored", "shared"),
    [
        ({".gitignore": "usr/**\n!usr/**/\n", "usr/skills/.gitkeep": ""}, [], ["usr/"]),
        (
            {".gitignore": "/usr/*\nlib/\nvar/", "a.py": "Path('usr/chats')\nPath('usr')"},
            [],
            ["usr/"],
        ),
        ({".gitignore": "usr/**", "a.py": "open('usr/memory.json')"}, [], ["usr/"]),
        ({"vault/.gitignore": "*\n!.gitignore\n"}, [], ["vault/"]),
        (
            {".gitignore": "**/.env\nkeys.json\nx.json", "a.py": "open('keys.json')"},
            [],
            [".env", "keys.json"],
        ),
        ({}, ["brain/", "brain/a.db", "a.db", "a.db-wal", ".idea/", "dist/"], ["a.db", "brain/"]),
        ({}, ["old/", "old/__pycache__/", "bot/_version.py"], []),
        ({"vite.config.js": "outDir: '../www'"}, ["www/"], []),
        ({".gitignore": "memory/*", "memory/ocr.py": ""}, ["memory/a.json"], ["memory/a.json"]),
    ],
)
def test_ignored_state_is_shared(files, ignored, shared):
    assert list(in_full(files, ignored=ignored).deploy.shared) == shared


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"agent.py": "class Agent: ...\n", "run_ui.py": MAIN}, "python run_ui.py"),
        ({"agent.py": "class Agent: ...\n"}, "./start"),
        ({"main.py": MAIN, "ui.py": "", "README.md": "Run `python3 ui.py`."}, "python ui.py"),
        (
            {"main.py": MAIN, "scripts/a.py": "", "README.md": "`python scripts/a.py`"},
            "python main.py",
        ),
        ({"ui.py": "", "Dockerfile": 'CMD ["python", "-u", "/app/ui.py"]'}, "python ui.py"),
        ({"ui.py": "", "Dockerfile": "CMD python ui.py --port $PORT"}, "python ui.py"),
        ({"a/web.py": "", "Procfile": "web: uvicorn a.web:app"}, "uvicorn a.web:app"),
        (
            {
                "pyproject.toml": SCRIPT,
                "README.md": "```\nbot init\nuv run bot serve # go\nbot\n```",
            },
            "bot serve",
        ),
        (
            {
                "pyproject.toml": SCRIPT,
                "Dockerfile": 'ENTRYPOINT ["/go.sh"]\nCMD ["status"]',
                "docker/go.sh": 'mkdir data\nexec /app/.venv/bin/bot "$@"\n',
                "compose.yaml": "services: {a: {command: [gateway]}}",
            },
            "bot gateway",
        ),
        (
            {"chat_bot.py": "", "Dockerfile": "CMD python chat_bot.py -l INFO"},
            "python chat_bot.py -l INFO",
        ),
        ({"app.py": "", "README.md": "`uvicorn app:app --reload`"}, "uvicorn app:app"),
        (
            {"package.json": package(fmt="x", start="y"), "README.md": "`npm run fmt`"},
            "npm run start",
        ),
        ({"package.json": package(dev="x", gateway="y")}, "npm run gateway"),
        ({"package.json": package(), "Dockerfile": "CMD node dist/a.js"}, "node dist/a.js"),
        (
            {"Dockerfile": "CMD [broken", "README.md": "`python 'x`", "bot.py": "run()"},
            "python bot.py",
        ),
    ],
)
def test_the_command_is_the_one_that_the_project_runs(files, command):
    assert " ".join(in_full(files).deploy.command) == command


def test_a_health_check_becomes_ready_and_a_file_tool_a_workspace():
    docker = {"Dockerfile": "HEALTHCHECK CMD curl -f http://localhost:81/up || exit 1"}
    deploy = in_full({**docker, "bot.py": "def write_file(path, text): ..."}).deploy

    assert (deploy.ready.http, deploy.workspace) == ("http://127.0.0.1:81/up", True)
    assert not in_full({"bot.py": ""}).deploy.workspace


@pytest.mark.parametrize(
    ("scripts", "run"),
    [
        ({"test:types": "tsc --noEmit"}, "npm run test:types"),
        ({"dev": "tsc --watch", "build": "tsc", "verify": "vue-tsc -b"}, "npm run verify"),
        ({"lint": "eslint . && tsc --noEmit"}, "tsc --noEmit"),
        ({"dev": "tsc -w", "alias": "tsc-alias"}, None),
    ],
)
def test_a_type_check_is_known_by_what_its_script_runs(scripts, run):
    policy = in_full({"package.json": json.dumps({"scripts": scripts})})

    assert next((" ".join(c.run) for c in policy.checks if c.name == "types"), None) == run


@pytest.mark.parametrize(
    ("manifest", "run"),
    [
        ("[dependency-groups]\ndev = ['pytest']", "uv sync --frozen"),
        ("[dependency-groups]\nqa = ['pytest>8']", "uv sync --frozen --group=qa"),
        ("[project.optional-dependencies]\ndev = ['pytest']", "uv sync --frozen --extra=dev"),
        ("[project]\nname = 'bot'", "uv sync --frozen && uv pip install pytest"),
    ],
)
def test_a_lock_file_gives_each_commit_its_packages_and_pytest(manifest, run):
    policy = parse_policy(drafted({**TEST, "pyproject.toml": manifest, "uv.lock": ""}).encode())

    assert [(step.run, step.outputs) for step in policy.setup] == [(run, (".venv",))]
    assert policy.python.interpreter is None


@pytest.mark.parametrize(
    ("wanted", "dedicated", "in_force"),
    [("idna==3.7", True, True), ("idna", True, False), ("idna", False, True)],
)
def test_requirements_are_installed_if_pinned_or_not_to_be_had(wanted, dedicated, in_force):
    python = Interpreter(None, "python3", "pytest".__eq__, dedicated)
    text = drafted({**TEST, "requirements.txt": wanted}, interpreter=python)

    assert bool(parse_policy(text.encode()).setup) == in_force


def test_checks_get_the_keys_that_make_them_fast():
    manifest = (
        "[dependency-groups]\ndev = ['pytest', 'pytest-xdist', 'basedpyright']\n"
        "[tool.basedpyright]\ninclude = ['bot']\nexclude = ['**/tests']\n"
    )
    files = {**TEST, "pyproject.toml": manifest, "uv.lock": "", "tui/package.json": "{}"}
    tests, types = parse_policy(drafted(files).encode()).checks

    assert (tests.parallel, tests.paths) == (True, ("**", "!tui/**"))
    assert types.paths == ("bot/**/*.py", "bot/**/*.pyi", "!**/tests/**")
    assert in_full({**TEST, "mypy.ini": "[mypy]"}).check("types").cache == (".mypy_cache",)
