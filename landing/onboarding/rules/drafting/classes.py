"""Which paths are hot, docs, a UI or tests. A name suggests a class, and the code can refuse it.

In doubt a path stays core.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from affected_tests.globs import matcher
from affected_tests.paths import ancestors, name_of, parent
from deploy.model.text import listed
from landing.onboarding.rules.drafting.packages import UI_FOLDERS, Package, manuals_of
from landing.onboarding.rules.drafting.sections import Section, Value
from landing.onboarding.rules.drafting.survey import CODE, PICTURES, SCRIPTS, Survey, is_aside
from landing.onboarding.rules.drafting.usage import Usage
from landing.policy.tables import Paths, RunnerName

_HOT_FOLDER = re.compile(r"(?:[^/]+/)*?(?:skills|prompts)(?=/)")
_DOCS = ("docs/**", "doc/**", "*.md", "*.rst", "LICENSE*")
_COMPONENTS = (".tsx", ".jsx", ".vue", ".svelte")
_NO_PROMPT = (*CODE, *PICTURES, *_COMPONENTS, ".html", ".css", "README.md", "keep", ".gitignore")
_TEST_FOLDER = re.compile(r"(?:[^/]+/)*?(?:(?:\w+_)?test(?:s|ing)?|__tests__|specs?|e2e)(?=/)")
_TEST_NAMES = (
    *("test_*.py", "*_test.py"),
    *(f"*.{kind}{suffix}" for kind in ("test", "spec") for suffix in SCRIPTS),
)
_HOLDS_A_TEST = re.compile(r"^\s*(?:async )?def test", re.MULTILINE)
_FOR_DEVELOPERS = ("conftest.py", ".github/**", ".gitignore")


@dataclass(frozen=True)
class Classes:
    paths: Paths
    refused: dict[str, str]
    """Files that look like docs or tests, each with a file of the process that uses it."""

    def section(self) -> Section:
        guess = "Every path not named here is core: it is tested, and needs a restart."
        if used := [f"{path} ({user})" for path, user in self.refused.items()]:
            guess += f" So is what the code seems to use: {listed(used, 4)}."
        if self.paths.hot:
            guess += " Keep a folder in `hot` only if the process reads it afresh each time."
        return Section("[paths]", guess, self.paths.model_dump())


def places_of_tests(survey: Survey, tests: Collection[str]) -> list[str]:
    """Globs that go no further than the tests do: their folders, or their names where they lie."""
    globs, loose = set[str](), set[str]()
    for test in filter(tests.__contains__, survey.nameable):
        top = f"{test.partition('/')[0]}/**/" if "/" in test else ""
        if folder := _TEST_FOLDER.match(test):
            name = name_of(folder[0])
            globs.add(f"{top}{name}/**" if parent(folder[0]) else f"{name}/**")
        elif not test.endswith(".py") or _HOLDS_A_TEST.search(survey.text(test)):
            loose.add(test)
            globs.update(top + name for name in _TEST_NAMES if matcher([top + name])(test))
    by_name = survey.matching(*(glob for glob in globs if not glob.endswith("/**")))
    namesakes = [path for path in by_name if path not in loose and not _TEST_FOLDER.match(path)]
    return [*sorted(globs), *_outside(namesakes)]


def guess_classes(
    survey: Survey,
    packages: Sequence[Package],
    tests: Sequence[str],
    process: Usage,
    shared: Sequence[str],
) -> Classes:
    """`tests` are the globs of `places_of_tests`."""
    ui = [glob for each in packages if each.is_ui for glob in sources_of(survey, each)]
    suite = Usage(survey, survey.matching(*tests))
    prose = [*_DOCS, *(f"{folder}/**" for folder in manuals_of(survey)), *_illustrations(survey)]
    tested = [*tests, *filter(survey.matching, _FOR_DEVELOPERS)]

    def is_only_tested(path: str) -> bool:
        return bool(suite.reader_of(path)) and not process.reader_of(path)

    docs = _narrowed(survey, prose, lambda p: not (process.reader_of(p) or suite.reader_of(p)))
    loaded = {p: u for p in survey.matching(*tested, *_outside(ui)) if (u := process.user_of(p))}
    read = {p: user for p in survey.matching(*prose) if (user := process.reader_of(p))}
    inert = [glob for glob in tested if glob not in loaded]
    inert += _outside(filter(matcher(inert), loaded))
    inert += _narrowed(survey, prose, is_only_tested)
    # A path that is both inert and ui is core, which would take the UI's own tests to tier 3.
    inert = [glob for glob in inert if not matcher(ui)(glob)]
    inert += _outside(glob for glob in ui if any(map(matcher(inert), survey.matching(glob))))
    hot = _hot(survey, process, [*ui, *shared, *(glob for glob in tests if glob[0] != "!")])
    paths = Paths(hot=hot, docs=tuple(docs), ui=tuple(ui), inert=tuple(inert))
    return Classes(paths, {p: user for p, user in (read | loaded).items() if p != ".gitignore"})


def sources_of(survey: Survey, package: Package) -> list[str]:
    """A package's folder. A UI also has the parts that plug-ins keep, as in plugins/*/ui."""
    name = name_of(package.folder)
    elsewhere = survey.matching(f"*/**/*/{name}/**", f"!{package.folder}/**")
    homes = {parent(path.partition(f"/{name}/")[0]) for path in elsewhere if package.is_ui}
    parts = [f"{home}/*/{name}/**" for home in sorted(homes) if home and not is_aside(f"{home}/")]
    return [f"{package.folder}/**", *(glob for glob in parts if _is_front_end(survey, glob))]


def reads_hot_files(survey: Survey, classes: Paths, runner: RunnerName, cwd: str) -> bool:
    hot = set(survey.matching(*classes.hot))
    tests = survey.tests(runner, cwd) if hot else ()
    return not all(hot.isdisjoint(survey.reached_by(test)) for test in tests)


def when_tests_run(
    survey: Survey, classes: Paths, runner: RunnerName, cwd: str, foreign: Sequence[str] = ()
) -> dict[str, Value]:
    """The keys that make a runner's check serve the hot files that its tests read, and pass over
    the `foreign` globs. One check serves all: a second would repeat tests on a mixed change."""
    tiers = (1, 2, 3) if reads_hot_files(survey, classes, runner, cwd) else ()
    exceptions = [glob[1:] for glob in classes.docs if glob[0] == "!"]
    docs = [g for g in classes.docs if g[0] != "!" and not any(map(matcher([g]), exceptions))]
    paths = ("**", *_outside(dict.fromkeys([*docs, *classes.ui, *foreign])))
    return {"tiers": tiers, "paths": paths} if tiers or foreign else {}


def _narrowed(survey: Survey, globs: Iterable[str], fits: Callable[[str], bool]) -> Iterator[str]:
    """The globs, less the files that do not fit. At the root, the next file may not fit either."""
    for glob in globs:
        files = survey.matching(glob)
        misfits = [path for path in files if not fits(path)]
        if misfits and ("/" not in glob or 2 * len(misfits) > len(files)):
            yield from filter(fits, files)
        elif files:
            yield from (glob, *_outside(misfits))


def _is_front_end(survey: Survey, glob: str) -> bool:
    has_python = survey.matching(f"{glob}/*.py")
    return not has_python and any(path.endswith(_COMPONENTS) for path in survey.matching(glob))


def _hot(survey: Survey, process: Usage, elsewhere: Sequence[str]) -> tuple[str, ...]:
    def is_served(folder: str) -> bool:
        above = filter(None, ancestors(folder))
        return any(name_of(up) in UI_FOLDERS or f"{up}/index.html" in survey.files for up in above)

    files = survey.matching("**", *_outside(elsewhere))
    found = (_HOT_FOLDER.match(path) for path in files if not path.endswith(_NO_PROMPT))
    folders = sorted({each[0] for each in found if each})
    globs = [f"{f}/**" for f in folders if not is_aside(f"{f}/") and not is_served(f)]
    # What the process has imported does not change until it restarts.
    used = [f"**/*{suffix}" for suffix in CODE if any(path.endswith(suffix) for path in files)]
    used += filter(process.builds_in, survey.matching(*globs, *_outside(used)))
    return (*globs, *_outside(used)) if globs else ()


def _illustrations(survey: Survey) -> Iterator[str]:
    """The pictures that the README shows, from top folders that hold no code."""
    readme = survey.text("README.md")
    shown = [p for p in survey.matching("*/**", "!docs/**") if p.endswith(PICTURES) and p in readme]
    for folder in sorted({path.partition("/")[0] for path in shown} - {"static", "public"}):
        files = survey.matching(f"{folder}/**")
        if all(path.endswith(PICTURES) for path in files):
            yield f"{folder}/**"
        elif not any(path.endswith(CODE) for path in files):
            yield from (path for path in shown if path in files)


def _outside(globs: Iterable[str]) -> list[str]:
    return [f"!{glob}" for glob in globs]
