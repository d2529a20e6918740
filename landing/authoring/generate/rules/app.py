"""A stack, and where things go in an app that is made from it."""

import re
from collections.abc import Sequence

from affected_tests.paths import join, relative, within
from eventstore import Frozen

_SOURCE = re.compile(r"(?:\w[\w.-]*/)+\w[\w.-]*\.(?:[jt]sx?|css|json|svg|txt)", re.ASCII)
_NO_SOURCE = re.compile(r"/(?:page|route)\.[jt]sx?$|/(?:package|tsconfig)\.json$|/node_modules/")


class Stack(Frozen):
    """A `stack.toml`. Its paths start at the app's folder."""

    name: str
    build: tuple[str, ...]
    serve: tuple[str, ...]
    """A port follows. It prints the address that it listens at."""
    env: dict[str, str] = {}
    pages: str
    """The route /a is `a/page.tsx` in this folder."""
    layout: str
    navigation: str
    stylesheet: str
    content: str
    """The folder for the site's data."""
    alias: str
    """The folder that `@/` stands for."""
    sources: tuple[str, ...]
    """The folders in which an author may add files."""
    failed_route: str | None = None
    """Finds the routes that a failed build names."""
    forbidden: dict[str, str] = {}
    """Modules that may not be imported, and why."""
    notes: str
    """What an author must know to write for it."""


class App(Frozen):
    """Its paths start at the repository's root."""

    folder: str
    stack: Stack

    def path(self, *parts: str) -> str:
        return join(self.folder, *parts)

    def page(self, route: str) -> str:
        return self.path(self.stack.pages, route, "page.tsx")

    @property
    def layout(self) -> str:
        return self.path(self.stack.layout)

    @property
    def frame(self) -> Sequence[str]:
        """The files of the starter that an author may replace."""
        return self.layout, self.path(self.stack.navigation)

    @property
    def stylesheet(self) -> str:
        return self.path(self.stack.stylesheet)

    @property
    def described(self) -> dict[str, object]:
        stack, sources = self.stack, list(map(self.path, self.stack.sources))
        return {"name": stack.name, "folder": self.folder, "sources": sources, "notes": stack.notes}

    def may_add(self, path: str) -> bool:
        """Never settings, which a build obeys, nor a route that is not in the plan."""
        name = relative(path, self.folder)
        is_inside = any(within(path, self.path(folder)) for folder in self.stack.sources)
        return is_inside and bool(_SOURCE.fullmatch(name)) and not _NO_SOURCE.search(name)
