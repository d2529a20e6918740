"""The tables for a repository's Python."""

import re
from collections.abc import Iterator, Sequence

from affected_tests.documents import table
from affected_tests.paths import join, name_of, parent
from landing.onboarding.rules.drafting.classes import when_tests_run
from landing.onboarding.rules.drafting.installs import dependencies, install_of, named
from landing.onboarding.rules.drafting.packages import Package
from landing.onboarding.rules.drafting.sections import Section, Value, check, run_by
from landing.onboarding.rules.drafting.survey import Interpreter, Survey, inside, is_aside
from landing.onboarding.rules.drafting.usage import Usage
from landing.policy.tables import Paths

_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "pytest.ini")
_MYPY_SETTINGS = ("mypy.ini", ".mypy.ini", "setup.cfg")
_MYPY_TARGETS = ("files", "packages", "modules")
_NOT_SHIPPED = re.compile(r"contrib|bench(?:marks?)?|\w+_tests|tests?_\w+")
_SHARES_OUT = re.compile(r"addopts[^\]]{0,300}?[\s\"'=](?:-n|--numprocesses)")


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


def sections(
    survey: Survey, home: str, classes: Paths, packages: Sequence[Package]
) -> Iterator[Section]:
    install = install_of(survey, home)
    is_own = install and not install.obstacle
    interpreter = install.interpreter(home) if install and is_own else _interpreter(survey, home)
    if interpreter.path:
        guess = f"`python` means {interpreter.place}."
        yield Section("[python]", guess, {"interpreter": interpreter.path})
    if install:
        yield install.section(home)
    when = when_tests_run(survey, classes, "pytest", home, _foreign(survey, packages))
    yield _tests(survey, home, when, interpreter)
    for module, arguments, more in _type_checkers(survey, home):
        guess, run = f"The project has settings for {module}.", ("python", "-m", module, *arguments)
        yield check("types", guess, run=run, cwd=home, **more).unless(
            _obstacle(module, interpreter)
        )
        break


def _interpreter(survey: Survey, home: str) -> Interpreter:
    """The project's own environment, else the first that can run tests."""
    stand_ins = [] if dependencies(survey, home) else [survey.spare]
    candidates = (*survey.interpreters, *stand_ins)
    fit = (each for each in candidates if each.dedicated or each.has("pytest"))
    return next(fit, next(iter(survey.interpreters), survey.spare))


def _foreign(survey: Survey, packages: Sequence[Package]) -> list[str]:
    """JavaScript packages that no Python seems to use. A UI has a tier of its own."""
    globs = [f"{each.folder}/**" for each in packages if each.folder and not each.is_ui]
    python = Usage(survey, survey.matching("**/*.py") if globs else ())
    return [glob for glob in globs if not any(map(python.reader_of, survey.matching(glob)))]


def _tests(survey: Survey, home: str, when: dict[str, Value], interpreter: Interpreter) -> Section:
    guess = f"The affected tests run with {{}}, in {interpreter.place}."
    if when.get("tiers"):
        guess += " Some may read hot files, so a change to those runs them too."
    how = run_by("pytest")
    if not interpreter.has("pytest") and _only_unittest(survey, home):
        how = {"run": ("python", "-m", "unittest", "{tests}")}
    elif not interpreter.has("pytest"):
        # Left in force: a landing that is held is better than one that nothing has tested.
        guess += " Install pytest there first, with the project's own dependencies."
    elif _shares_out_tests(survey, home, interpreter):
        guess += " The project uses pytest-xdist, so a long run is shared between the cores."
        how["parallel"] = True
    tool = "pytest" if "runner" in how else "unittest"
    return check("tests", guess.replace("{}", tool, 1), **how, cwd=home, **when)


def _shares_out_tests(survey: Survey, home: str, interpreter: Interpreter) -> bool:
    """Whether it is meant to, and its own settings do not see to that."""
    files = survey.matching(*(inside(home, name) for name in (*_MANIFESTS, "*requirements*.txt")))
    text = "\n".join(map(survey.text, files))
    is_installed = interpreter.has("xdist") or interpreter.has("pytest-xdist")
    return is_installed and named("pytest-xdist", text) and not _SHARES_OUT.search(text)


def _only_unittest(survey: Survey, home: str) -> bool:
    texts = [survey.text(test) for test in survey.tests("pytest", home)]
    needs_pytest = re.compile(r"pytest|^(?:async )?def test|^class Test\w*:", re.MULTILINE)
    alone = bool(texts) and not survey.called("package.json") and not survey.called("conftest.py")
    return alone and all("unittest" in text and not needs_pytest.search(text) for text in texts)


def _type_checkers(
    survey: Survey, home: str
) -> Iterator[tuple[str, Sequence[str], dict[str, Value]]]:
    """Each that the project has settings for, with its arguments and more keys for its check."""
    tools = table(survey.document(inside(home, "pyproject.toml")), "tool")
    settings = [survey.document(inside(home, name)) for name in _MYPY_SETTINGS]
    # mypy reads only the first of these files that has its section.
    if found := [each for each in (*settings[:2], tools, settings[2]) if "mypy" in each]:
        mypy = table(found[0], "mypy")
        targets = () if mypy.keys() & _MYPY_TARGETS else _packages(survey, home)
        yield "mypy", targets, {"cache": () if "cache_dir" in mypy else (".mypy_cache",)}
    own_file = inside(home, "pyrightconfig.json")
    for module in ("basedpyright", "pyright"):
        if module in tools or (module == "pyright" and own_file in survey.files):
            scope = survey.document(own_file) or table(tools, module)
            yield module, ("{affected}",), {"paths": _pyright_files(scope, home)}
    if "ty" in tools or inside(home, "ty.toml") in survey.files:
        yield "ty", ("check",), {}


def _pyright_files(scope: dict[str, object], home: str) -> list[str]:
    """A file on its command line is checked whatever `include` and `exclude` say."""

    def places(key: str, default: str) -> list[str]:
        given = scope.get(key)
        names = map(str, given) if isinstance(given, list) and given else [default]
        return [join(home, name) for name in names if "\\" not in name]

    def globs(place: str, below: str) -> str:
        return place if place.endswith((".py", ".pyi")) else inside(place, below)

    included = [
        globs(place, f"**/*.{s}") for place in places("include", ".") for s in ("py", "pyi")
    ]
    return [
        *dict.fromkeys(included),
        *(f"!{globs(place, '**')}" for place in places("exclude", "**/.*")),
    ]


def _packages(survey: Survey, home: str) -> Sequence[str]:
    if survey.matching(inside(home, "src/**/*.py")):
        return ("src",)
    found = survey.matching(inside(home, "*/__init__.py"))
    names = [name_of(parent(path)) for path in found if not is_aside(path)]
    return [name for name in names if not _NOT_SHIPPED.fullmatch(name)] or (".",)


def _obstacle(module: str, interpreter: Interpreter) -> str | None:
    if not interpreter.has(module):
        return f"it is not installed in {interpreter.place}"
    downloads = "it downloads itself into HOME, which is new for each check"
    return downloads if module == "pyright" else None
