"""A repository's JavaScript packages, and what installs each."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from affected_tests.globs import matcher
from landing.onboarding.rules.drafting.survey import Survey, folder_of, inside, is_aside, table

_LOCKS = {
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
}
_FOR_BROWSERS = {"vite", "next", "nuxt", "astro", "react-dom", "vue", "svelte", "@angular/core"}
_UI_FOLDERS = {"ui", "web", "webui", "web-ui", "webapp", "frontend", "dashboard"}
_PNPM_MEMBERS = re.compile(r"^packages:.*\n((?:[ \t#-].*\n?|\n)*)", re.MULTILINE)
_YAML_ITEM = re.compile(r"""^\s*-\s*["']?([^"'\s]+)""", re.MULTILINE)


@dataclass(frozen=True)
class Lock:
    path: str
    manager: str

    @property
    def folder(self) -> str:
        return folder_of(self.path)


@dataclass(frozen=True)
class Package:
    folder: str
    scripts: Mapping[str, str]
    dependencies: Collection[str]
    lock: Lock | None
    """Its own, or that of the workspace that it belongs to."""

    @property
    def workspace(self) -> str:
        """The folder that it is installed from."""
        return self.lock.folder if self.lock else self.folder

    @property
    def builds_for_browsers(self) -> bool:
        named = self.folder.rpartition("/")[2] in _UI_FOLDERS
        return "build" in self.scripts and (
            named or not _FOR_BROWSERS.isdisjoint(self.dependencies)
        )

    @property
    def is_ui(self) -> bool:
        return bool(self.folder) and self.builds_for_browsers


def packages_of(survey: Survey) -> list[Package]:
    is_part = matcher(["**", "!**/skills/**", "!.*/**"])
    manifests = [path for path in survey.called("package.json") if is_part(path)]
    folders = sorted(folder_of(path) for path in manifests if not is_aside(path))
    return [_package(survey, folder) for folder in folders]


def _package(survey: Survey, folder: str) -> Package:
    manifest = survey.document(inside(folder, "package.json"))
    return Package(
        folder=folder,
        scripts={name: str(line) for name, line in table(manifest, "scripts").items()},
        dependencies={*table(manifest, "dependencies"), *table(manifest, "devDependencies")},
        lock=next(filter(None, (_lock(survey, home) for home in _homes(survey, folder))), None),
    )


def _homes(survey: Survey, folder: str) -> Iterator[str]:
    """The package's folder, then each workspace above that counts it as a member."""
    yield (home := folder)
    while home:
        home = folder_of(home)
        if matcher(_members(survey, home))(folder.removeprefix(inside(home, ""))):
            yield home


def _members(survey: Survey, folder: str) -> Sequence[str]:
    declared = survey.document(inside(folder, "package.json")).get("workspaces")
    globs = table(declared).get("packages", declared)
    pnpm = _PNPM_MEMBERS.findall(survey.text(inside(folder, "pnpm-workspace.yaml")))
    return [*map(str, globs if isinstance(globs, list) else ()), *_YAML_ITEM.findall("".join(pnpm))]


def _lock(survey: Survey, folder: str) -> Lock | None:
    """Of several, the one whose manager the package names, or else one that is installed."""
    named = str(survey.document(inside(folder, "package.json")).get("packageManager"))
    locks = [Lock(inside(folder, name), manager) for name, manager in _LOCKS.items()]
    return min(
        (lock for lock in locks if lock.path in survey.files),
        key=lambda lock: (not named.startswith(lock.manager), not survey.on_path(lock.manager)),
        default=None,
    )
