"""The whole draft."""

import shlex
from collections.abc import Sequence

from landing.onboarding.rules.drafting import bounds, node, python
from landing.onboarding.rules.drafting.classes import describe, guess_classes
from landing.onboarding.rules.drafting.packages import Package, packages_of
from landing.onboarding.rules.drafting.sections import Section, Value, check
from landing.onboarding.rules.drafting.survey import SCRIPTS, Survey

_ORDER = ("[paths]", "[python]", "[[setup]]", "[[check]]", "[sandbox]", "[deploy]", "[limits]")
_STATE = ("data", "store", "state", "logs", "memory", "sessions", "workspace")
_OTHER_TESTS = {
    "go.mod": ("go", "test", "./..."),
    "Cargo.toml": ("cargo", "test"),
    "Makefile": ("make", "test"),
}


def draft(survey: Survey) -> list[Section]:
    home, packages = python.home_of(survey), packages_of(survey)
    scripted = survey.matching(*(f"**/*.{k}{s}" for k in ("test", "spec") for s in SCRIPTS))
    tests = {*scripted, *(() if home is None else survey.tests("pytest", home))}
    for package in packages:
        if runner := node.runner_of(package):
            tests.update(survey.tests(runner, package.folder))
    classes = guess_classes(survey, packages, tests)
    found = [
        describe(classes),
        *(() if home is None else python.sections(survey, home, classes)),
        *node.sections(survey, packages, classes, alone=home is None),
        _deploy(survey, home, packages),
    ]
    if not any(each.header == "[[check]]" and each.in_force for each in found):
        found.append(_missing_check(survey))
    return sorted(
        [*found, *bounds.sections(survey)], key=lambda section: _ORDER.index(section.header)
    )


def _missing_check(survey: Survey) -> Section:
    likely = (run for name, run in _OTHER_TESTS.items() if name in survey.files)
    guess = "No check is in force, so any change that merges will land."
    return check("verify", guess, run=next(likely, ("make", "test"))).unless("put yours here")


def _deploy(survey: Survey, home: str | None, packages: Sequence[Package]) -> Section:
    started = [each for each in packages if not each.folder and "start" in each.scripts]
    command = (None if home is None else python.command(survey, home)) or next(
        (node.script(each, "start") for each in started), None
    )
    built = (
        each for each in packages if each.is_ui or (each in started and "build" in each.scripts)
    )
    ignored = {line.strip().strip("/*") for line in survey.text(".gitignore").splitlines()}
    values: dict[str, Value] = {
        "command": command or ("./start",),
        "build": [_from_root(each.folder, node.script(each, "build")) for each in built],
        "shared": [f"{name}/" for name in _STATE if name in ignored]
        + [".env"] * (".env" in ignored),
    }
    guess = "This seems to start the process." if command else "Say here what starts the process."
    return Section("[deploy]", guess, values).unless(
        "until you confirm it, changes land on trunk and nothing is restarted"
    )


def _from_root(folder: str, command: Sequence[str]) -> str:
    return (f"cd {shlex.quote(f'./{folder}')} && " if folder else "") + shlex.join(command)
