"""The tables for a repository's Python."""

import re
from collections.abc import Iterator, Sequence

from affected_tests.documents import table
from affected_tests.paths import name_of, parent
from landing.onboarding.rules.drafting.classes import when_tests_run
from landing.onboarding.rules.drafting.sections import Section, check, run_by
from landing.onboarding.rules.drafting.survey import Interpreter, Survey, inside, is_aside
from landing.policy.tables import Paths

_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "pytest.ini")
_MYPY_SETTINGS = ("mypy.ini", ".mypy.ini", "setup.cfg")
_MYPY_TARGETS = ("files", "packages", "modules")
_INSTALLERS = {
    "uv.lock": "uv sync --frozen",
    "poetry.lock": "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install",
    "pdm.lock": "pdm sync",
    "Pipfile.lock": "PIPENV_VENV_IN_PROJECT=1 PIPENV_IGNORE_VIRTUALENVS=1 pipenv sync --dev",
    "requirements.txt": "python -m venv .venv && .venv/bin/pip install -r requirements.txt pytest",
}


def home_of(survey: Survey) -> str | None:
    """The folder of the Python project: the root, unless one other folder holds all of it."""
    code = survey.matching("**/*.py", "!**/skills/**", "!.*/**")
    folders = {parent(p) for name in _MANIFESTS for p in survey.called(name) if not is_aside(p)}
    tests = survey.tests("pytest", "")
    if "" not in folders:
        for folder in sorted(folders):
            if all(path.startswith(f"{folder}/") for path in tests or code):
                return folder
    # A stray script in a JavaScript project does not make it a Python one.
    return "" if tests or "" in folders or (code and "package.json" not in survey.files) else None


def sections(survey: Survey, home: str, classes: Paths) -> Iterator[Section]:
    interpreter = _interpreter(survey, home)
    if interpreter.path:
        guess = f"`python` means {interpreter.place}."
        yield Section("[python]", guess, {"interpreter": interpreter.path})
    yield from _set_up(survey, home)
    yield _tests(survey, home, classes, interpreter)
    for module, run in _type_checkers(survey, home):
        guess = f"The project has settings for {module}."
        types = check("types", guess, run=("python", "-m", module, *run), cwd=home)
        yield types.unless(_obstacle(module, interpreter))
        break


def command(survey: Survey, home: str) -> Sequence[str] | None:
    """What seems to start the process."""
    if not home:
        scripts = table(survey.document("pyproject.toml"), "project", "scripts")
        for name in filter(str.isprintable, scripts):
            return (name,)
        for path in survey.matching("*/__main__.py", "src/*/__main__.py"):
            return ("python", "-m", parent(path).removeprefix("src/"))
    starters = (inside(home, f"{name}.py") for name in ("main", "agent", "app", "bot", "run"))
    return next((("python", path) for path in starters if path in survey.files), None)


def _interpreter(survey: Survey, home: str) -> Interpreter:
    """The project's own environment, else the first that can run tests."""
    stand_ins = [] if _has_dependencies(survey, home) else [survey.spare]
    candidates = (*survey.interpreters, *stand_ins)
    fit = (each for each in candidates if each.dedicated or each.has("pytest"))
    return next(fit, next(iter(survey.interpreters), survey.spare))


def _has_dependencies(survey: Survey, home: str) -> bool:
    manifest = survey.document(inside(home, "pyproject.toml"))
    poetry = table(manifest, "tool", "poetry", "dependencies").keys() - {"python"}
    listed = re.search(r"^(?!pytest\b)\w", survey.text(inside(home, "requirements.txt")), re.M)
    return bool(table(manifest, "project").get("dependencies") or poetry or listed)


def _set_up(survey: Survey, home: str) -> Iterator[Section]:
    for name, run in _INSTALLERS.items():
        if (lock := inside(home, name)) in survey.files:
            environment = inside(home, ".venv")
            step = {"run": run, "cwd": home, "inputs": (lock,), "outputs": (environment,)}
            yield Section(
                "[[setup]]", f"This gives each commit the packages of its own {name}.", step
            ).unless(f"it needs the network, and `python` must mean {environment}/bin/python")
            return


def _tests(survey: Survey, home: str, classes: Paths, interpreter: Interpreter) -> Section:
    when = when_tests_run(survey, classes, "pytest", home)
    guess = f"The affected tests run with {{}}, in {interpreter.place}."
    if when:
        guess += " Some may read hot files, so a change to those runs them too."
    how = run_by("pytest")
    if not interpreter.has("pytest") and _only_unittest(survey, home):
        how = {"run": ("python", "-m", "unittest", "{tests}")}
    elif not interpreter.has("pytest"):
        # Left in force: a landing that is held is better than one that nothing has tested.
        guess += " Install pytest there first, with the project's own dependencies."
    tool = "pytest" if "runner" in how else "unittest"
    return check("tests", guess.replace("{}", tool, 1), **how, cwd=home, **when)


def _only_unittest(survey: Survey, home: str) -> bool:
    texts = [survey.text(test) for test in survey.tests("pytest", home)]
    needs_pytest = re.compile(r"pytest|^(?:async )?def test|^class Test\w*:", re.MULTILINE)
    alone = bool(texts) and not survey.called("package.json") and not survey.called("conftest.py")
    return alone and all("unittest" in text and not needs_pytest.search(text) for text in texts)


def _type_checkers(survey: Survey, home: str) -> Iterator[tuple[str, Sequence[str]]]:
    """Each that the project has settings for, with its arguments."""
    tools = table(survey.document(inside(home, "pyproject.toml")), "tool")
    settings = [survey.document(inside(home, name)) for name in _MYPY_SETTINGS]
    # mypy reads only the first of these files that has its section.
    if found := [each for each in (*settings[:2], tools, settings[2]) if "mypy" in each]:
        has_targets = table(found[0], "mypy").keys() & _MYPY_TARGETS
        yield "mypy", () if has_targets else _packages(survey, home)
    if "basedpyright" in tools:
        yield "basedpyright", ()
    if "pyright" in tools or inside(home, "pyrightconfig.json") in survey.files:
        yield "pyright", ()
    if "ty" in tools or inside(home, "ty.toml") in survey.files:
        yield "ty", ("check",)


def _packages(survey: Survey, home: str) -> Sequence[str]:
    if survey.matching(inside(home, "src/**/*.py")):
        return ("src",)
    found = survey.matching(inside(home, "*/__init__.py"))
    return [name_of(parent(path)) for path in found if not is_aside(path)] or (".",)


def _obstacle(module: str, interpreter: Interpreter) -> str | None:
    if not interpreter.has(module):
        return f"it is not installed in {interpreter.place}"
    downloads = "it downloads itself into HOME, which is new for each check"
    return downloads if module == "pyright" else None
