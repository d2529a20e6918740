"""A repository's JavaScript packages, and what installs each."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from affected_tests.documents import table
from affected_tests.globs import matcher
from affected_tests.paths import ancestors, join, name_of, parent, relative
from landing.onboarding.rules.drafting.survey import Sources, Survey, inside, is_aside

_LOCKS = {
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
}
_FOR_BROWSERS = {"vite", "next", "nuxt", "astro", "react-dom", "vue", "svelte", "@angular/core"}
_FOR_MANUALS = re.compile('"(?:@astrojs/starlight|@docusaurus/core|nextra|vitepress|vuepress)"')
UI_FOLDERS = {"ui", "web", "webui", "web-ui", "webapp", "frontend", "dashboard"}


@dataclass(frozen=True)
class Lock:
    path: str
    manager: str

    @property
    def folder(self) -> str:
        return parent(self.path)


@dataclass(frozen=True)
class Package:
    folder: str
    scripts: Mapping[str, str]
    dependencies: Collection[str]
    linked: Sequence[str]
    """The repository's folders and archives that it depends on by path."""
    lock: Lock | None
    """Its own, or that of the workspace that it belongs to."""

    @property
    def workspace(self) -> str:
        """The folder that it is installed from."""
        return self.lock.folder if self.lock else self.folder

    @property
    def builds_for_browsers(self) -> bool:
        named = name_of(self.folder) in UI_FOLDERS
        return "build" in self.scripts and (named or bool(_FOR_BROWSERS & {*self.dependencies}))

    @property
    def is_ui(self) -> bool:
        return bool(self.folder) and self.builds_for_browsers

    def run(self, script: str) -> tuple[str, ...]:
        """npm runs any package's scripts. Corepack would fetch pnpm or yarn anew for each check."""
        return ("bun" if self.lock and self.lock.manager == "bun" else "npm", "run", script)


def manuals_of(sources: Sources) -> list[str]:
    """The folders of sites of documentation, which are no part of the process."""
    manifests = filter(parent, sources.called("package.json"))
    return [parent(path) for path in manifests if _FOR_MANUALS.search(sources.text(path))]


def packages_of(survey: Survey) -> list[Package]:
    is_part = matcher(["**", "!**/skills/**", "!.*/**", *(f"!{f}/**" for f in manuals_of(survey))])
    manifests = [path for path in survey.called("package.json") if is_part(path)]
    folders = sorted(parent(path) for path in manifests if not is_aside(path))
    return [_package(survey, folder) for folder in folders]


def _package(survey: Survey, folder: str) -> Package:
    manifest = survey.document(inside(folder, "package.json"))
    needs = table(manifest, "dependencies") | table(manifest, "devDependencies")
    sources = (str(source).partition(":") for source in needs.values())
    homes = [folder, *(home for home in ancestors(folder) if _is_member(survey, folder, home))]
    return Package(
        folder=folder,
        scripts={name: str(line) for name, line in table(manifest, "scripts").items()},
        dependencies=needs.keys(),
        linked=sorted({join(folder, p) for kind, _, p in sources if kind in ("file", "link")}),
        lock=next(filter(None, (_lock(survey, home) for home in homes)), None),
    )


def _is_member(survey: Survey, folder: str, workspace: str) -> bool:
    declared = survey.document(inside(workspace, "package.json")).get("workspaces")
    pnpm = survey.document(inside(workspace, "pnpm-workspace.yaml"))
    globs = pnpm.get("packages") or table(declared).get("packages", declared)
    listed = [glob for glob in globs if isinstance(glob, str)] if isinstance(globs, list) else []
    return matcher(listed)(relative(folder, workspace))


def _lock(survey: Survey, folder: str) -> Lock | None:
    """Of several, the one whose manager the package names, or else one that is installed."""
    named = str(survey.document(inside(folder, "package.json")).get("packageManager"))
    locks = [Lock(inside(folder, name), manager) for name, manager in _LOCKS.items()]
    return min(
        (lock for lock in locks if lock.path in survey.files),
        key=lambda lock: (not named.startswith(lock.manager), not survey.on_path(lock.manager)),
        default=None,
    )
