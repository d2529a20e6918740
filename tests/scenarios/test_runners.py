"""A verdict is the one that the runner's plain command would give."""

import json

import pytest

from tests.landing.checks.local.test_node import tools  # noqa: F401
from tests.support.project import PYTEST, SHOP

pytestmark = pytest.mark.slow

LANDED, REJECTED = ("running", None), ("rejected", "check-failed")
VAT = {"shop/vat.py": "def gross(net: int) -> int:\n    return net + 20\n"}
VAT_TEST = "from shop.vat import gross\n\n\ndef test_gross():\n    assert gross(0) == 20\n"
COVERAGERC = {".coveragerc": "[run]\nsource = shop\n[report]\nfail_under = 90"}
HARMLESS = {"shop/receipt.py": "TITLE = 'Bill'\n"}
# The selector cannot tell which files this takes, nor what they use.
CASES = """
import pytest

class Case(pytest.Item):
    def runtest(self):
        exec(self.path.read_text(), {})

class Cases(pytest.File):
    def collect(self):
        yield Case.from_parent(self, name="case")

def pytest_collect_file(file_path, parent):
    if file_path.name.endswith("case"):
        return Cases.from_parent(parent, path=file_path)
"""


def options(text):
    return {"pytest.ini": f"[pytest]\naddopts = {text}\n"}


def check_of(landing):
    [check] = landing.verification.checks
    return check


def outcome(project, name, files):
    landing = project.land(name, files)
    return ("running", None) if project.landed()[-1:] == [landing.id] else project.fate(landing.id)


def test_a_document_that_doctestplus_runs_is_a_test(project):
    guide = {"docs/guide.rst": ">>> from shop.vat import gross\n>>> gross(1)\n21\n"}
    project.start(files=SHOP | VAT | guide | options("--doctest-plus --doctest-rst"))

    bad = project.land("bad", {"shop/vat.py": "def gross(net):\n    return net\n"})

    assert project.fate(bad.id) == REJECTED
    assert check_of(bad).failures == ("docs/guide.rst::guide.rst",)
    assert check_of(project.land("prose", {"docs/more.rst": "Words.\n"})).reason == "policy"


def test_a_type_error_that_only_the_mypy_plugin_sees_is_rejected(project):
    project.start(files=SHOP | VAT | options("--mypy"))

    bad = project.land("bad", {"shop/vat.py": "def gross(net: int) -> str:\n    return net\n"})

    assert project.fate(bad.id) == REJECTED
    assert "shop/vat.py::mypy" in check_of(bad).failures
    assert outcome(project, "good", HARMLESS) == LANDED


def test_an_inner_projects_settings_do_not_replace_the_roots(project):
    inner = {
        "pytest.ini": "[pytest]\nfilterwarnings = error\n",
        "plugins/a/pyproject.toml": "[tool.pytest.ini_options]\naddopts = '-q'\n",
        "plugins/a/greet.py": "def greet():\n    return 1\n",
        "plugins/a/test_greet.py": "import greet\n\ndef test_it():\n    assert greet.greet()\n",
    }
    project.start(files=SHOP | inner)
    warns = "import warnings\n\ndef greet():\n    warnings.warn('old')\n    return 1\n"

    bad = project.land("bad", {"plugins/a/greet.py": warns})

    assert project.fate(bad.id) == REJECTED
    assert check_of(bad).tests == ("plugins/a/test_greet.py",)
    assert bad.failure.reproduce == "python -m pytest"


def test_a_plugin_that_only_the_command_names_counts_for_every_test(project):
    project.start(PYTEST + 'run = "python -m pytest -p checks"\n', SHOP | {"checks.py": ""})

    change = {"checks.py": "def pytest_runtest_call():\n    raise ValueError\n"}

    assert outcome(project, "bad", change) == REJECTED


def test_a_test_that_the_selector_does_not_know_always_runs(project):
    case = {"conftest.py": CASES, "vat.case": "import shop.vat\nassert shop.vat.gross(0) == 20\n"}
    project.start(files=SHOP | VAT | case)
    broken = {"shop/vat.py": "def gross(net):\n    return net\n"}

    bad = project.land("bad", broken)

    assert project.fate(bad.id) == REJECTED
    assert check_of(bad).failures == ("vat.case::case",)
    assert check_of(project.land("good", HARMLESS)).tests == ("tests/test_receipt.py", "vat.case")
    project.branch("next", broken)
    [planned] = project.cli("plan", "next", "--json").json["verification"]["checks"]
    assert planned["tests"] == ["vat.case"]


def test_a_runner_that_has_shown_it_has_nothing_to_add_is_not_started_again(project, tmp_path):
    starts = tmp_path / "starts"
    note = f"with open({str(starts)!r}, 'a') as file:\n    file.write('x')\n"
    project.start(files=SHOP | VAT | {"conftest.py": note})

    for number in (1, 2):
        check = check_of(project.land(f"edit-{number}", {"shop/vat.py": f"RATE = {number}\n"}))
        assert (check.outcome, check.reason) == ("skipped", "no-affected-tests")
        assert starts.read_text() == "x"

    assert outcome(project, "rename", {"shop/vat.py": None, "shop/duty.py": ""}) == LANDED
    assert starts.read_text() == "xx"


def test_where_the_runner_is_not_installed_its_settings_decide(project):
    project.start(PYTEST + '[[check]]\nname = "ui"\nrunner = "jest"\nrun = ["no-jest"]\n')

    landing = project.land("good", HARMLESS)

    assert [(c.outcome, c.reason) for c in landing.verification.checks] == [
        ("pass", None),
        ("skipped", "no-affected-tests"),
    ]


@pytest.mark.parametrize(
    "settings",
    [
        options("--cov=shop --cov-fail-under=90"),
        options("--cov -n 1") | COVERAGERC,
    ],
    ids=["by option", "by coverage's settings, under xdist"],
)
def test_a_coverage_threshold_judges_only_whole_runs(project, settings):
    project.start(files=SHOP | settings)

    assert outcome(project, "untested", VAT) == REJECTED
    harmless = project.land("harmless", HARMLESS)
    tested = project.land("tested", VAT | {"tests/test_vat.py": VAT_TEST})

    assert project.landed() == [harmless.id, tested.id]
    assert check_of(harmless).tests == ("tests/test_receipt.py",)
    assert check_of(tested).tests == ("tests/test_vat.py",)


def test_a_threshold_outside_the_runner_is_judged_by_a_whole_run(project):
    script = 'python -m coverage run --source=shop -m pytest "$@" && python -m coverage report'
    project.start(f"{PYTEST}run = {json.dumps(script + ' --fail-under=90')}\n")

    assert outcome(project, "harmless", HARMLESS) == LANDED
    assert outcome(project, "untested", VAT) == REJECTED


def test_a_retry_does_not_lose_a_missed_threshold(project, tmp_path):
    (mark := tmp_path / "unseen").touch()
    flaky = f"import os\n\ndef test_it():\n    if os.path.exists(at := {str(mark)!r}):\n"
    flaky += "        assert os.remove(at)\n"
    project.start(PYTEST + "retries = 1\n", SHOP | options("--cov=shop --cov-fail-under=90"))
    change = VAT | {"tests/test_flaky.py": flaky, "conftest.py": ""}

    assert outcome(project, "untested", change) == REJECTED
    assert not mark.exists()


def test_a_tolerated_failure_does_not_hide_a_missed_threshold(project):
    red = {"tests/test_red.py": "import shop.tax\n\ndef test_red():\n    assert False\n"}
    files = SHOP | red | options("--cov=shop --cov-fail-under=90")
    project.start(PYTEST + 'known_failures = "tolerate"\n', files)

    assert outcome(project, "untested", VAT | {"shop/tax.py": "RATE = 10 * 2\n"}) == REJECTED
    assert outcome(project, "harmless", {"shop/tax.py": "RATE = 4 * 5\n"}) == LANDED


def test_the_audit_runs_the_plain_command(project):
    case = {"conftest.py": CASES, "vat.case": "assert False\n"}
    project.start(files=SHOP | case)

    [check] = project.cli("record", "--json").json["checks"]

    assert (check["outcome"], check["failing"], check["tests"]) == ("fail", ["vat.case"], 3)


def test_an_audit_lists_tolerated_failures_and_raises_no_problem(project):
    red = {"tests/test_red.py": "def test_red():\n    assert False\n"}
    project.start(PYTEST + 'known_failures = "tolerate"\n', SHOP | red)

    project.cli("record")

    assert project.status().known_failures == {"tests": ("tests/test_red.py::test_red",)}
    assert "audit-failed" not in [problem.code for problem in project.status().problems]


SUM = {
    "package.json": json.dumps({"scripts": {"test": "jest"}}),
    ".gitignore": "node_modules\n",
    "src/sum.js": "exports.sum = (a, b) => a + b\n",
    "src/flow.js": "exports.flow = () => 1\n",
    "src/sum.test.js": "test('sum', () => expect(require('./sum').sum(1, 2)).toBe(3))\n",
}
FLOW_TEST = "test('flow', () => expect(require('./flow').flow()).toBe(1))\n"


@pytest.fixture
def node(project, tools):  # noqa: F811
    def start(runner, files, run=None):
        link = f'[[setup]]\nrun = ["ln", "-sfn", "{tools}", "node_modules"]\n'
        check = f'[[check]]\nname = "tests"\nrunner = "{runner}"\n'
        return project.start(link + check + (f"run = {json.dumps(run)}\n" if run else ""), files)

    return start


@pytest.mark.needs("node", "npm")
@pytest.mark.parametrize(
    ("patterns", "run"),
    [
        ("['**/*.test.js', '**/*.it.js']", None),
        ("['**/*.TEST.js', '**/*.IT.js'].map((it) => it.toLowerCase())", "npm test"),
    ],
    ids=["listed", "computed, through npm"],
)
def test_a_test_that_jests_preset_adds_is_run(node, patterns, run):
    preset = {
        "jest.config.js": "module.exports = {preset: './jest.preset.js'}",
        "jest.preset.js": f"module.exports = {{testMatch: {patterns}}}",
        "src/flow.it.js": FLOW_TEST,
    }
    project = node("jest", SUM | preset, run)

    bad = project.land("bad", {"src/flow.js": "exports.flow = () => 2\n"})

    assert project.fate(bad.id) == REJECTED
    assert check_of(bad).tests == ("src/flow.it.js",)


JEST_COVERAGE = {
    "collectCoverage": True,
    "collectCoverageFrom": ["src/*.js"],
    "coverageThreshold": {"global": {"statements": 90}},
}
VITEST_COVERAGE = {"enabled": True, "include": ["src/*.js"], "thresholds": {"statements": 90}}


@pytest.mark.needs("node", "npm")
@pytest.mark.parametrize(
    ("runner", "name", "settings"),
    [
        ("jest", "jest.config.json", json.dumps(JEST_COVERAGE)),
        (
            "vitest",
            "vitest.config.mjs",
            f"export default {{test: {{globals: true, coverage: {json.dumps(VITEST_COVERAGE)}}}}}",
        ),
    ],
    ids=["jest", "vitest"],
)
def test_a_script_runners_threshold_judges_only_whole_runs(node, runner, name, settings):
    def module(name, value):
        if runner == "jest":
            return {f"src/{name}.js": f"exports.it = () => {value}\n"}
        return {f"src/{name}.js": f"export const it = () => {value}\n"}

    def test_of(name):
        load = "require" if runner == "jest" else "await import"
        text = f"test('it', async () => expect(({load}('./{name}.js')).it()).toBeTruthy())\n"
        return {f"src/{name}.test.js": text}

    files = module("a", 1) | test_of("a") | module("b", 1) | test_of("b")
    project = node(runner, files | {"package.json": "{}", name: settings})

    harmless = project.land("harmless", module("a", 2))

    assert project.landed() == [harmless.id]
    assert check_of(harmless).tests == ("src/a.test.js",)
    assert outcome(project, "untested", module("c", 1)) == REJECTED
