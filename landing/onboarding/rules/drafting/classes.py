"""Which paths look hot, or like docs, a UI or tests. In doubt a path stays core."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from affected_tests.globs import matcher
from affected_tests.paths import name_of, parent
from landing.onboarding.rules.drafting.packages import Package
from landing.onboarding.rules.drafting.sections import Section, Value
from landing.onboarding.rules.drafting.survey import CODE, SCRIPTS, Survey, is_aside
from landing.policy.tables import Paths, RunnerName

_HOT_FOLDER = re.compile(r"(?:[^/]+/)*?(?:skills|prompts)(?=/)")
_DOCS = ("docs/**", "doc/**", "*.md", "*.rst", "LICENSE*")
_PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp")
_COMPONENTS = (".tsx", ".jsx", ".vue", ".svelte")
_TESTS = (
    *("tests/**", "test/**", "**/tests/**", "**/__tests__/**", "**/test_*.py", "**/*_test.py"),
    *(f"**/*.{kind}{suffix}" for kind in ("test", "spec") for suffix in SCRIPTS),
)
_FOR_DEVELOPERS = ("conftest.py", ".github/**", ".gitignore")


def guess_classes(survey: Survey, packages: Sequence[Package], tests: Collection[str]) -> Paths:
    ui = [glob for each in packages if each.is_ui for glob in sources_of(survey, each)]
    return Paths(
        hot=_hot(survey, ui),
        docs=(*filter(survey.matching, _DOCS), *_illustrations(survey)),
        ui=tuple(ui),
        inert=_inert(survey, tests, ui),
    )


def describe(classes: Paths) -> Section:
    guess = "Every path not named here is core: it is tested, and needs a restart."
    if classes.hot:
        guess += " Keep a folder in `hot` only if the process reads it afresh each time."
    return Section("[paths]", guess, classes.model_dump())


def sources_of(survey: Survey, package: Package) -> list[str]:
    """A package's folder. A UI also has the parts that plug-ins keep, as in plugins/*/ui."""
    name = name_of(package.folder)
    elsewhere = survey.matching(f"*/**/*/{name}/**", f"!{package.folder}/**")
    homes = {parent(path.partition(f"/{name}/")[0]) for path in elsewhere if package.is_ui}
    parts = [f"{home}/*/{name}/**" for home in sorted(homes) if home and not is_aside(f"{home}/")]
    return [f"{package.folder}/**", *(glob for glob in parts if _is_front_end(survey, glob))]


def when_tests_run(
    survey: Survey, classes: Paths, runner: RunnerName, cwd: str
) -> dict[str, Value]:
    """Nothing, or the keys that make a runner's check serve the hot files that its tests read.

    One check serves both: a second would repeat the first's tests on a mixed change.
    """
    hot = set(survey.matching(*classes.hot))
    tests = survey.tests(runner, cwd) if hot else ()
    if all(hot.isdisjoint(survey.reached_by(test)) for test in tests):
        return {}
    return {"tiers": (1, 2, 3), "paths": ("**", *_outside([*classes.docs, *classes.ui]))}


def _is_front_end(survey: Survey, glob: str) -> bool:
    has_python = survey.matching(f"{glob}/*.py")
    return not has_python and any(path.endswith(_COMPONENTS) for path in survey.matching(glob))


def _hot(survey: Survey, ui: Sequence[str]) -> tuple[str, ...]:
    texts = survey.matching("**", "!**/README.md", *_outside(ui))
    found = (_HOT_FOLDER.match(p) for p in texts if not p.endswith(CODE))
    folders = sorted({each[0] for each in found if each and not is_aside(f"{each[0]}/")})
    # A module that the process has imported does not change until it restarts.
    used = [suffix for suffix in CODE if survey.matching(f"**/*{suffix}", *_outside(ui))]
    return (*(f"{f}/**" for f in folders), *(f"!**/*{s}" for s in used)) if folders else ()


def _illustrations(survey: Survey) -> Iterator[str]:
    """The pictures that the README shows, from top folders that hold no code."""
    readme = survey.text("README.md")
    shown = [
        p for p in survey.matching("*/**", "!docs/**") if p.endswith(_PICTURES) and p in readme
    ]
    for folder in sorted({path.partition("/")[0] for path in shown} - {"static", "public"}):
        files = survey.matching(f"{folder}/**")
        if all(path.endswith(_PICTURES) for path in files):
            yield f"{folder}/**"
        elif not any(path.endswith(CODE) for path in files):
            yield from (path for path in shown if path in files)


def _inert(survey: Survey, tests: Collection[str], ui: Sequence[str]) -> tuple[str, ...]:
    is_ui = matcher(ui)
    left, globs = [test for test in tests if not is_ui(test)], []
    for glob in _TESTS:
        if any(map(matches := matcher([glob]), left)):
            left = [test for test in left if not matches(test)]
            globs.append(glob)
    if "**/tests/**" in globs and "tests/**" in globs:
        globs.remove("tests/**")
    globs += filter(survey.matching, _FOR_DEVELOPERS)
    # A path that is both inert and ui is core, which would take the UI's own tests to tier 3.
    overlapping = [glob for glob in ui if any(map(matcher(globs), survey.matching(glob)))]
    return (*globs, *_outside(overlapping))


def _outside(globs: Iterable[str]) -> list[str]:
    return [f"!{glob}" for glob in globs]
