"""The whole draft."""

import re
import shlex
from collections.abc import Sequence

from affected_tests.globs import matcher
from landing.onboarding.rules.drafting import bounds, node, python, state, usage
from landing.onboarding.rules.drafting.classes import guess_classes, places_of_tests
from landing.onboarding.rules.drafting.packages import Package, packages_of
from landing.onboarding.rules.drafting.sections import Section, Value, check
from landing.onboarding.rules.drafting.start import Start, health_url, start_of
from landing.onboarding.rules.drafting.survey import SCRIPTS, Survey

_ORDER = ("[paths]", "[python]", "[[setup]]", "[[check]]", "[sandbox]", "[deploy]", "[limits]")
_OTHER_TESTS = {
    "go.mod": ("go", "test", "./..."),
    "Cargo.toml": ("cargo", "test"),
    "Makefile": ("make", "test"),
}
_EDITS_FILES = re.compile(
    r"""(?:["']|def (?:tool_)?)(?:(?:write|edit|patch)_file|(?:file|fs|repo)[._](?:write|edit))\b"""
    r"""|["']git["'], *\[?["'](?:add|commit)\b|["'`]git (?:add|commit)\b"""
)


def draft(survey: Survey) -> list[Section]:
    home, packages = python.home_of(survey), packages_of(survey)
    start = start_of(survey, home, next((each for each in packages if not each.folder), None))
    tests = places_of_tests(survey, _tests(survey, home, packages))
    entries = filter(survey.files.__contains__, start.command if start else ())
    process = usage.of_process(survey, matcher(tests), *entries)
    shared = state.shared(survey, process)
    classes = guess_classes(survey, packages, tests, process, shared)
    found = [
        classes.section(),
        *(() if home is None else python.sections(survey, home, classes.paths, packages)),
        *node.sections(survey, packages, classes.paths, alone=home is None),
        _deploy(survey, start, packages, shared, process.first_with(_EDITS_FILES)),
    ]
    if not any(each.header == "[[check]]" and each.in_force for each in found):
        found.append(_missing_check(survey))
    return sorted(
        [*found, *bounds.sections(survey)], key=lambda section: _ORDER.index(section.header)
    )


def _tests(survey: Survey, home: str | None, packages: Sequence[Package]) -> set[str]:
    scripted = survey.matching(*(f"**/*.{k}{s}" for k in ("test", "spec") for s in SCRIPTS))
    tests = {*scripted, *(() if home is None else survey.tests("pytest", home))}
    for package in packages:
        if runner := node.runner_of(package):
            tests.update(survey.tests(runner, package.folder))
    return tests


def _missing_check(survey: Survey) -> Section:
    likely = (run for name, run in _OTHER_TESTS.items() if name in survey.files)
    guess = "No check is in force, so any change that merges will land."
    return check("verify", guess, run=next(likely, ("make", "test"))).unless("put yours here")


def _deploy(
    survey: Survey,
    start: Start | None,
    packages: Sequence[Package],
    shared: Sequence[str],
    editor: str | None,
) -> Section:
    def is_built(package: Package) -> bool:
        if package.folder:
            return package.is_ui and node.obstacle_to(survey, package) is None
        return "build" in package.scripts and bool(start and start.command[0] in node.PROGRAMS)

    values: dict[str, Value] = {
        "command": start.command if start else ("./start",),
        "build": [
            _from_root(each.folder, each.run("build")) for each in filter(is_built, packages)
        ],
        "shared": shared,
        "ready": {"http": url} if (url := health_url(survey)) else {},
        "workspace": editor is not None,
    }
    guess = "Say here what starts the process."
    if start:
        guess = f"`{shlex.join(start.command)}` seems to start the process, by {start.source}."
    if editor:
        guess += (
            f" It can edit files ({editor}), so it runs in a workspace: a git checkout whose "
            "changes become landings. An edit there is live before it is checked."
        )
    else:
        guess += " If it edits its own files, add `workspace = true`."
    return Section("[deploy]", guess, values).unless(
        "`landing doctor --deploy --write` tries it, and puts it in force"
    )


def _from_root(folder: str, command: Sequence[str]) -> str:
    return (f"cd {shlex.quote(f'./{folder}')} && " if folder else "") + shlex.join(command)
