"""The real vitest, jest, tsc and Vite, at the versions that node/package-lock.json pins."""

import fcntl
import hashlib
import json
import shutil
import subprocess
from pathlib import Path

import pytest

pytestmark = [pytest.mark.needs("node", "npm"), pytest.mark.slow]

PINNED = Path(__file__).with_name("node")
VITEST = {"run": ["vitest", "run", "--globals"], "runner": "vitest"}
RUNNERS = [pytest.param(VITEST, id="vitest"), pytest.param({"runner": "jest"}, id="jest")]
GOOD = "test('good', () => {})\n"
SUMS = """describe('sums (small)', () => {
  test('adds', () => {})
  test('carries', () => {
    expect(1).toBe(2)
  })
})
"""


@pytest.fixture(scope="session")
def tools(request):
    """Installed once for each lock file, in pytest's cache."""
    lock = hashlib.sha256((PINNED / "package-lock.json").read_bytes()).hexdigest()[:12]
    folder = request.config.cache.mkdir(f"node-{lock}")
    with (folder / "installed").open("a+") as mark:
        fcntl.flock(mark, fcntl.LOCK_EX)
        if not (folder / "installed").read_text():
            shutil.copytree(PINNED, folder, dirs_exist_ok=True)
            install = ["npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund"]
            subprocess.run(install, cwd=folder, check=True)
            mark.write("yes")
    return folder / "node_modules"


@pytest.fixture
def ui(bench, tools):
    """Commit files under ui/, and run a check there."""
    link = {"run": ["ln", "-s", str(tools)], "cwd": "ui", "outputs": ["ui/node_modules"]}

    def run(files, **settings):
        bench.commit(
            {f"ui/{name}": text for name, text in ({"package.json": "{}"} | files).items()}
        )
        tests = [f"ui/{name}" for name in files if ".test." in name]
        return bench.run(**{"cwd": "ui", "setup": [link], "tests": tests} | settings)

    return run


@pytest.mark.parametrize("runner", RUNNERS)
def test_failures_are_named_and_placed_and_only_they_run_again(ui, bench, runner):
    files = {"sums.test.js": SUMS, "[id].test.js": GOOD, "gone.test.js": "require('./gone.js')"}
    bench.commit({"ui/unselected.test.js": SUMS})

    result = ui(files, **runner)

    gone, carries = sorted(result.failures, key=lambda failure: failure.id)
    assert (result.outcome, gone.id) == ("fail", "ui/gone.test.js")
    assert carries.id == "ui/sums.test.js::sums (small) carries"
    assert (carries.file, carries.line) == ("ui/sums.test.js", 4)
    assert "./gone.js" in gone.message
    assert "expect" in carries.message
    assert result.durations.keys() == {f"ui/{name}" for name in files}

    assert ui(files, **runner, only=["ui/sums.test.js::sums (small) adds"]).outcome == "pass"


@pytest.mark.parametrize("runner", RUNNERS)
def test_skipping_every_test_is_no_pass(ui, runner):
    assert ui({"a.test.js": "test.skip('later', () => {})"}, **runner).outcome == "empty"


@pytest.mark.parametrize(
    ("runner", "files", "outcome"),
    [
        (VITEST, {"vitest.config.mjs": "process.exit(0)"}, "broken"),
        (VITEST, {"vitest.config.mjs": "export default {test: {include: ['none']}}"}, "empty"),
        (VITEST, {"b.test.js": "test('x', () => { process.kill(process.pid, 9) })"}, "broken"),
        ({"runner": "jest"}, {"a.test.js": "test('x', () => process.exit(0))"}, "broken"),
    ],
    ids=["config exits", "no tests", "a worker dies", "a test exits"],
)
def test_a_run_that_only_looks_clean_is_no_pass(ui, bench, runner, files, outcome):
    assert ui({"a.test.js": GOOD} | files, **runner).outcome == outcome, bench.log.read_text()


def test_a_retry_does_not_lose_a_failure_that_vitest_leaves_out_of_its_report(ui, tmp_path):
    once = f"require('fs').mkdirSync('{tmp_path}/tried', {{recursive: true}})"
    files = {
        "flaky.test.js": f"test('x', () => {{ expect({once}).toBeUndefined() }})",
        "leaky.test.js": "test('y', () => { Promise.reject(new Error()) })",
    }
    failed = [failure.id for failure in ui(files, **VITEST).failures]

    retry = ui(files, **VITEST, only=failed)

    assert "ui/flaky.test.js::x" in failed
    assert (retry.outcome, retry.failures) == ("fail", ())


def test_a_runner_that_is_not_installed_is_named(ui):
    assert ui({}, runner="vitest").outcome == "pass"
    assert "vitest: command not found" in ui({}, runner="vitest", setup=[]).detail


def test_a_build_passes_the_type_error_that_tsc_finds(ui):
    files = {
        "index.html": '<script type="module" src="/main.ts"></script>',
        "main.ts": "\nexport const rate: number = 'high'\n",
        "package.json": json.dumps({"scripts": {"build": "vite build"}}),
        "tsconfig.json": json.dumps({"files": ["main.ts"], "compilerOptions": {"types": []}}),
    }

    assert ui(files, run="npm run build && test -f dist/index.html").outcome == "pass"
    types = ui(files, run=["tsc", "--noEmit"])
    assert (types.outcome, types.implicated) == ("fail", ("ui/main.ts",))
    assert "main.ts(2,14): error TS2322" in types.excerpt
    assert ui({"main.ts": "import './gone'"}, run="vite build").outcome == "fail"


def test_after_npm_ci_a_workspace_package_is_the_candidates(bench):
    root = json.dumps({"name": "shop", "workspaces": ["core"]})
    bench.write({"package.json": root, "core/package.json": '{"name": "core"}'})
    subprocess.run(["npm", "install", "--offline", "--no-audit"], cwd=bench.path, check=True)
    install = "npm ci --offline --no-audit"
    setup = [{"run": install, "inputs": ["package-lock.json"], "outputs": ["node_modules"]}]
    commit = bench.commit({".gitignore": "node_modules", "core/index.js": "exports.rate = 1"})
    bench.write({"core/index.js": "exports.rate = 'uncommitted'"})

    assert bench.output("node -p 'require(`core`).rate'", setup=setup, commit=commit) == "1"
