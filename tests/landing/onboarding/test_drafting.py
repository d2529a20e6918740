import json
import re
import sys
import tomllib

import pytest

from landing.onboarding.rules.drafting.draft import draft
from landing.onboarding.rules.drafting.sections import Section, render
from landing.onboarding.rules.drafting.survey import Interpreter, Survey
from landing.onboarding.rules.findings import of_class
from landing.policy.tables import parse_policy
from tests.support.project import SHOP

TEST = {"tests/test_a.py": "def test_a(): pass\n"}
PYTHON = {"agent/__init__.py": "", "README.md": "", **TEST}


def package(dependencies=(), **scripts):
    return json.dumps({"scripts": scripts, "devDependencies": dict.fromkeys(dependencies, "1")})


VITE = {
    "web/package.json": package(["vite", "vitest"], build="vite build"),
    "web/package-lock.json": "{}",
    "web/src/app.tsx": "",
    "web/src/tests/app.test.tsx": "",
}


def venv(*modules):
    return Interpreter(None, ".venv", modules.__contains__, dedicated=True)


def drafted(files, programs=("npm",), interpreters=None, reads=(), ignored=()):
    """The text of the draft, for a repository and a machine that are only described."""

    def tests(runner, cwd):
        pattern = r"(^|/)test_\w+\.py$" if runner == "pytest" else r"\.test\.tsx?$"
        return [path for path in files if path.startswith(cwd) and re.search(pattern, path)]

    survey = Survey(
        files=files,
        text=lambda path: files.get(path, ""),
        tests=tests,
        imports=lambda path: (),
        ignored=ignored,
        reached_by=lambda test: reads,
        on_path=programs.__contains__,
        interpreters=interpreters or [venv("pytest")],
        spare=Interpreter("/lane/python", "the lane's", lambda module: True),
    )
    text = render(draft(survey))
    parse_policy(uncommented(text).encode())
    return text


def uncommented(text):
    return re.sub(r"^#(?=\S|  )", "", text, flags=re.MULTILINE)


def policy_for(files, **machine):
    return parse_policy(drafted(files, **machine).encode())


def names(policy):
    return [check.name for check in policy.checks]


def adopt(project, files):
    project.commit(files, "Begin")
    reply = project.cli("init", "--home", project.home, "--json")
    assert reply.code == 0, reply.out
    project.commit({"landing.toml": (project.path / "landing.toml").read_text()})
    return reply.json["guesses"]


def test_a_plain_python_repository_lands_and_rejects_by_its_draft(project):
    guesses = adopt(project, {**SHOP, "uv.lock": "", "shop/__main__.py": ""})

    sound = project.land("retitle", {"shop/receipt.py": "TITLE = 'Bill'\n"})
    broken = project.land("raise", {"shop/tax.py": "RATE = 25\n"})

    assert any("pytest" in guess for guess in guesses)
    assert (sound.state, sound.done) == ("landed", True)
    assert sound.verification.checks[0].tests == ("tests/test_receipt.py",)
    assert (broken.state, broken.reason) == ("rejected", "check-failed")


def test_a_prompt_that_a_test_reads_is_tested_though_it_is_hot(project):
    reads = "def test_brief():\n    assert 'brief' in open('prompts/system.md').read()\n"
    adopt(project, {**SHOP, "tests/test_prompt.py": reads})

    prompt = project.land("ramble", {"prompts/system.md": "Ramble.\n"})
    readme = project.land("reword", {"README.md": "# The shop\n"})

    assert (prompt.verification.tier, prompt.reason) == (1, "check-failed")
    assert (readme.state, readme.verification.checks[0].reason) == ("landed", "policy")


def test_unittest_serves_where_the_projects_environment_has_no_pytest(project):
    project.write({".venv/pyvenv.cfg": f"home = {sys.base_prefix}/bin\n"})
    (project.path / ".venv/bin").mkdir()
    (project.path / ".venv/bin/python").symlink_to(sys._base_executable)
    case = (
        "import unittest\nimport rate\n\nclass Rate(unittest.TestCase):\n"
        "    def test_it(self):\n        self.assertEqual(rate.RATE, 20)\n"
    )
    adopt(project, {"rate.py": "RATE = 20\n", "tests/test_rate.py": case})

    assert project.land("raise", {"rate.py": "RATE = 25\n"}).reason == "check-failed"
    assert project.land("explain", {"rate.py": "RATE = 20  # percent\n"}).state == "landed"


def test_damaged_manifests_and_odd_names_still_give_a_valid_draft(project):
    files = {
        **SHOP,
        "pyproject.toml": b"\xff[[[",
        "mypy.ini": "files = no section\n",
        "pnpm-workspace.yaml": "packages: [\n",
        "package.json": '{"scripts": 3, "workspaces": {"packages": [1, ""]}}',
        "ui/package.json": "\ufeff" + package(build="true").replace(",", ",\r\n"),
        'a "b"\\/skills/x.md': "",
        "new\nline/skills/x.md": "",
        'é "q"/skills/x.md': "",
    }
    adopt(project, files)

    policy = project.lane.trunk_with_policy()[1]
    assert policy.paths.hot[:2] == ("prompts/**", 'é "q"/skills/**')
    assert policy.paths.ui == ("ui/**",)


def test_what_is_only_likely_is_commented_out():
    files = {
        **PYTHON,
        "pyproject.toml": "[project]\ndependencies = ['httpx']\nscripts.agent = 'agent:main'\n",
        ".gitignore": "/data/\n.env\n",
    }
    text = drafted(files)

    assert not {"setup", "deploy"} & tomllib.loads(text).keys()
    likely = parse_policy(uncommented(text).encode())
    assert likely.setup[0].inputs == ("pyproject.toml",)
    assert (likely.deploy.command, likely.deploy.shared) == (("agent",), (".env", "data/"))


def test_code_is_never_hot():
    files = {**PYTHON, "agent/skills/a/SKILL.md": "", "agent/prompts/build.py": ""}
    files["tests/skills/sample.md"] = ""
    later = [*files, "agent/skills/a/tool.py"]

    assert of_class(policy_for(files), later, "hot") == ["agent/skills/a/SKILL.md"]


def test_the_ui_is_built_on_mixed_changes_too():
    plugin = {"agent/plugins/mail/web/form.tsx": "", "agent/core/web/server.py": ""}
    files = {**PYTHON, **VITE, **plugin, "agent/plugins/mail/tests/test_mail.py": ""}
    policy = policy_for(files)

    assert names(policy) == ["tests", "web-build", "web-tests"]
    build = policy.check("web-build")
    assert (build.tiers, build.paths) == ((2, 3), ("web/**", "agent/plugins/*/web/**"))
    assert "web/src/tests/app.test.tsx" in of_class(policy, list(files), "ui")
    assert [(step.cwd, step.outputs) for step in policy.setup] == [("web", ("web/node_modules",))]


@pytest.mark.parametrize(
    ("without", "programs", "why"),
    [("web/package-lock.json", ("npm",), "no lock file"), ("", (), "npm is not on PATH")],
)
def test_a_ui_that_cannot_be_installed_does_not_hold_up_python(without, programs, why):
    files = {path: text for path, text in {**PYTHON, **VITE}.items() if path != without}
    text = drafted(files, programs)

    policy = parse_policy(text.encode())
    assert (names(policy), policy.setup) == (["tests"], ())
    assert why in text.replace("\n# ", " ")


def test_a_package_is_checked_when_a_library_that_it_takes_by_path_changes():
    needs = {"vitest": "1", "x": "file:../libs/x", "own": "link:./vendor/own"}
    files = {**PYTHON, **VITE, "web/package.json": json.dumps({"dependencies": needs})}

    assert policy_for(files).check("web-tests").paths == ("web/**", "libs/x/**")


def test_each_check_with_a_runner_tolerates_known_failures():
    checks = policy_for({**PYTHON, **VITE}).checks

    assert [check.name for check in checks if check.tolerates] == ["tests", "web-tests"]


def test_a_package_without_dependencies_needs_no_set_up():
    ui = {"ui/package.json": package(build="node build.js"), "ui/package-lock.json": "{}"}
    policy = policy_for({**PYTHON, **ui})

    assert (names(policy), policy.setup) == (["tests", "ui-build"], ())


def test_the_only_tests_stay_in_force_though_their_tool_is_missing():
    node = {
        "package.json": package(["vitest"], typecheck="tsc --noEmit"),
        "pnpm-lock.yaml": "",
        "src/a.test.ts": "",
        "scripts/tidy.py": "",
    }
    text = drafted(node)

    assert names(parse_policy(text.encode())) == ["tests", "types"]
    assert "pnpm is not on PATH" in text
    assert policy_for(PYTHON, interpreters=[venv()]).check("tests").runner == "pytest"


def test_a_workspace_is_installed_once():
    files = {
        "package.json": package(),
        "pnpm-workspace.yaml": "packages:\n  - 'apps/*'\nother:\n  - tools\n",
        "pnpm-lock.yaml": "",
        "apps/api/package.json": package(["jest"]),
        "apps/api/a.test.ts": "",
        "tools/package.json": package(["jest"]),
    }
    policy = policy_for(files, programs=("npm", "pnpm"))

    assert [step.outputs for step in policy.setup] == [("node_modules",)]
    [check] = policy.checks
    assert (check.runner, check.cwd, check.paths) == ("jest", "apps/api", ())
    assert policy_for(files | PYTHON, programs=("npm",)).setup == ()


@pytest.mark.parametrize(
    ("settings", "run"),
    [
        ({"pyproject.toml": "[tool.mypy]\nstrict = true\n"}, ("mypy", "agent")),
        ({"mypy.ini": "[mypy]\n", "contrib/__init__.py": ""}, ("mypy", "agent")),
        ({"mypy.ini": "[mypy]\nfiles = agent\n"}, ("mypy",)),
        ({"setup.cfg": "[mypy]\n[options]\npackages = find:\n"}, ("mypy", "agent")),
        ({"mypy.ini": "[mypy]\n  Files = agent\n"}, ("mypy",)),
        ({"mypy.ini": "[mypy]\n", "setup.cfg": "[mypy]\nfiles = old\n"}, ("mypy", "agent")),
        ({"pyproject.toml": "[tool.basedpyright]\n"}, ("basedpyright", "{affected}")),
    ],
)
def test_a_type_checker_needs_settings_and_must_be_installed(settings, run):
    installed = [venv("pytest", "mypy", "basedpyright")]

    assert policy_for(PYTHON | settings, interpreters=installed).check("types").run[2:] == run
    assert names(policy_for(PYTHON | settings)) == ["tests"]
    assert names(policy_for(PYTHON, interpreters=installed)) == ["tests"]


@pytest.mark.parametrize(
    "members",
    [
        "packages: ['apps/*', tools]",
        '"packages":\n  - apps/*',
        "packages:\n  - 'apps/my *'",
        "all: &all [apps/*]\npackages: *all",
    ],
)
def test_a_pnpm_workspace_may_be_written_in_any_style_of_yaml(members):
    files = {"package.json": package(), "pnpm-lock.yaml": "", "pnpm-workspace.yaml": members}
    files |= {"apps/my api/package.json": package(["jest"]), "apps/my api/a.test.ts": ""}

    assert [step.cwd for step in policy_for(files, programs=("npm", "pnpm")).setup] == ["."]


@pytest.mark.parametrize(
    ("settings", "installed"),
    [("# nodeLinker: node-modules\nnodeLinker: pnp", False), ("nodeLinker: pnpm", True)],
)
def test_yarn_serves_only_if_its_linker_makes_node_modules(settings, installed):
    files = {**PYTHON, **VITE, "web/yarn.lock": "", "web/.yarnrc.yml": settings}

    del files["web/package-lock.json"]
    assert bool(policy_for(files, programs=("npm", "yarn")).setup) == installed


def test_a_value_is_written_as_toml_where_json_would_differ():
    values = {"interpreter": "/opt/\x7f/python"}

    assert tomllib.loads(render([Section("[python]", "", values)])) == {"python": values}


def test_the_lanes_python_stands_in_only_for_a_project_with_no_dependencies():
    bare = [Interpreter(None, "python3", lambda module: False)]
    needy = {**PYTHON, "requirements.txt": "httpx\n"}

    assert policy_for(PYTHON, interpreters=bare).python.interpreter == "/lane/python"
    assert policy_for(needy, interpreters=bare).python.interpreter is None


def test_a_python_project_in_a_folder_is_tested_from_there():
    files = {"server/pyproject.toml": "", "server/tests/test_a.py": ""}

    assert policy_for(files).check("tests").cwd == "server"


def test_pictures_are_docs_only_if_the_readme_shows_them():
    pictures = dict.fromkeys(["art/logo.png", "icons/a.png", "agent/logo.png", "ci/badge.svg"], "")
    readme = {"README.md": "![](art/logo.png) ![](agent/logo.png) ![](ci/badge.svg)"}
    files = {**PYTHON, **pictures, **readme, "ci/job.yml": ""}

    docs = of_class(policy_for(files), list(files), "docs")
    assert docs == ["README.md", "art/logo.png", "ci/badge.svg"]


def test_a_draft_without_a_check_says_so():
    text = drafted({"go.mod": "", "main.go": ""})

    assert "any change that merges will land" in text
    assert parse_policy(uncommented(text).encode()).checks[0].run == ("go", "test", "./...")
