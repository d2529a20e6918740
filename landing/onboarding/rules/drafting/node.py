"""The tables for a repository's JavaScript and TypeScript."""

import re
from collections.abc import Iterator, Sequence

from affected_tests.paths import within
from landing.onboarding.rules.drafting.classes import reads_hot_files, sources_of, when_tests_run
from landing.onboarding.rules.drafting.packages import Package
from landing.onboarding.rules.drafting.sections import Section, Value, check, run_by
from landing.onboarding.rules.drafting.survey import SCRIPTS, Survey, inside
from landing.onboarding.rules.drafting.usage import Usage
from landing.policy.tables import Paths, RunnerName

PROGRAMS = ("node", "npm", "bun")
_RUNNERS: tuple[RunnerName, ...] = ("vitest", "jest")
_TYPE_SCRIPTS = ("typecheck", "type-check", "check-types", "check:types")
_CHECKS_TYPES = re.compile(
    r"(?:tsc|tsgo|vue-tsc|svelte-check)(?!.* (?:-w|--watch|--init)\b)(?: [\w ./=-]*)?"
)
_INSTALL = {
    "npm": "npm ci --prefer-offline --no-audit --no-fund",
    "pnpm": "pnpm install --frozen-lockfile --prefer-offline",
    "yarn": "yarn install --frozen-lockfile",
    "bun": "bun install --frozen-lockfile",
}
_INSTALL_TIMEOUT = 900


def sections(
    survey: Survey, packages: Sequence[Package], classes: Paths, alone: bool
) -> Iterator[Section]:
    """`alone`: nothing else would check this repository."""
    checks = {each.folder: list(_checks(survey, each, classes, alone)) for each in packages}
    checked = [package for package in packages if checks[package.folder]]
    needy = {each.lock: each for each in checked if each.lock and each.dependencies}
    for lock, package in needy.items():
        yield _unless(
            _set_up(package), obstacle_to(survey, package), vital=alone and not lock.folder
        )
    for package in checked:
        vital, obstacle = alone and not package.workspace, obstacle_to(survey, package)
        if vital and package.dependencies and not package.lock:
            yield _set_up(package)
        yield from (_unless(each, obstacle, vital) for each in checks[package.folder])


def runner_of(package: Package) -> RunnerName | None:
    return next((runner for runner in _RUNNERS if runner in package.dependencies), None)


def _unless(section: Section, obstacle: str | None, vital: bool) -> Section:
    """A landing that is held is better than one that nothing has tested."""
    if vital and obstacle and section.header == "[[setup]]":
        return Section(section.header, f"{section.guess} Note that {obstacle}.", section.values)
    return section if vital else section.unless(obstacle)


def obstacle_to(survey: Survey, package: Package) -> str | None:
    lock = package.lock if package.dependencies else None
    if package.dependencies and lock is None:
        return f"{inside(package.folder, 'package.json')} has no lock file to install from"
    for program in (*([lock.manager] if lock else []), package.run("")[0]):
        if not survey.on_path(program):
            return f"{program} is not on PATH"
    yarn = survey.document(inside(lock.folder, ".yarnrc.yml")) if lock else {}
    is_pnp = yarn and yarn.get("nodeLinker", "pnp") == "pnp"
    return "this yarn makes no node_modules" if is_pnp else None


def _set_up(package: Package) -> Section:
    """The lane notices what else an install reads and writes, such as a member's node_modules."""
    lock, home = package.lock, package.workspace
    step: dict[str, Value] = {
        "run": _INSTALL[lock.manager] if lock else "npm install --no-package-lock --no-audit",
        "cwd": home,
        "inputs": (inside(home, "package.json"), *([lock.path] if lock else [])),
        "outputs": (inside(home, "node_modules"),),
        "timeout": _INSTALL_TIMEOUT,
    }
    return Section("[[setup]]", "Packages are installed again when what that reads changes.", step)


def _checks(survey: Survey, package: Package, classes: Paths, alone: bool) -> Iterator[Section]:
    folder = package.folder
    prefix = f"{folder[-80:]}-" if folder else "" if alone else "node-"
    tiers = (2, 3) if package.is_ui else ()
    where: dict[str, Value] = {"cwd": folder, "tiers": tiers, "paths": _watched(survey, package)}
    subject = f"{folder}/" if folder else "the root package"
    if package.builds_for_browsers:
        guess = f"A change to {subject} must build, also when it comes with other changes."
        yield check(f"{prefix}build", guess, run=package.run("build"), **where)
    if (runner := runner_of(package)) and survey.tests(runner, folder):
        guess = f"The affected tests of {subject} run with {runner}."
        if when := _when_tests_run(survey, package, classes, runner):
            guess += " Some may read hot files, so a change to those runs them too."
        yield check(f"{prefix}tests", guess, **run_by(runner), **(where | when))
    elif not runner and "no test specified" not in package.scripts.get("test", "no test specified"):
        guess = f"The test script of {subject} runs whole, since its runner cannot be narrowed."
        yield check(f"{prefix}tests", guess, run=package.run("test"), **where)
    if run := _type_check(package):
        yield check(f"{prefix}types", f"The types of {subject} are checked.", run=run, **where)


def _when_tests_run(
    survey: Survey, package: Package, classes: Paths, runner: RunnerName
) -> dict[str, Value]:
    if not (watched := _watched(survey, package)):
        return when_tests_run(survey, classes, runner, package.folder)
    if package.is_ui or not reads_hot_files(survey, classes, runner, package.folder):
        return {}
    return {"tiers": (1, 2, 3), "paths": (*watched, *(g for g in classes.hot if g[0] != "!"))}


def _watched(survey: Survey, package: Package) -> Sequence[str]:
    """A member of a workspace may use any other, so it watches them all. Empty means any path."""
    if not package.workspace or "" in package.linked:
        return ()
    linked = (path for path in package.linked if not within(path, package.workspace))
    others = [f"{path}/**" if path not in survey.files else path for path in linked]
    own = [f"{package.workspace}/**", *sources_of(survey, package)[1:], *others]
    scripts = () if package.is_ui else survey.matching(*own)
    code = Usage(survey, [path for path in scripts if path.endswith(SCRIPTS)])
    return [*own, *filter(code.user_of, survey.matching("*.md", "docs/**", "!README.md"))]


def _type_check(package: Package) -> Sequence[str] | None:
    """Only one that the package's own scripts vouch for. A UI's build is a check already."""
    steps = {name: re.split(r" *&& *", line.strip()) for name, line in package.scripts.items()}
    build = steps.pop("build", [""])
    pure = (name for name in steps if all(map(_CHECKS_TYPES.fullmatch, steps[name])))
    for name in (*filter(steps.__contains__, _TYPE_SCRIPTS), *pure):
        return package.run(name)
    if _CHECKS_TYPES.fullmatch(build[0]):
        return None if package.builds_for_browsers else package.run("build")
    mixed = (step for line in steps.values() for step in line if _CHECKS_TYPES.fullmatch(step))
    return next((step.split() for step in mixed), None)
