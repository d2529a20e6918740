"""What a live job keeps in its stream, and a session in its manifest."""

from pathlib import Path
from typing import Any

from eventstore import Frozen
from landing.authoring.live.rules import locating, splicing
from landing.authoring.live.rules.frameworks import FRAMEWORKS, Dialect, dialect_of
from landing.authoring.live.rules.outline import Element
from landing.authoring.live.rules.protocol import Mode
from landing.authoring.live.rules.sheets import Sheet
from landing.authoring.live.rules.variants import Variant
from landing.authoring.rules.drift import Rewrite
from landing.submit.rules.proposals import digest_of

PIPELINE = "live"


class Roots(Frozen):
    repository: Path
    """The checkout that the dev server reads. Every `path` is relative to it."""
    app: Path
    context: Path | None
    state: Path
    framework: str

    @property
    def previews(self) -> str:
        """Where the revisions are, under the dev server's base. Apps may share node_modules."""
        return f"{FRAMEWORKS[self.framework].revisions}/{digest_of(bytes(self.app))[:8]}"

    @property
    def folder(self) -> Path:
        """The same, on disk."""
        return self.app / FRAMEWORKS[self.framework].served / self.previews


class Target(Frozen):
    """An element, in its file as that was when somebody asked."""

    path: str
    source: str
    element: Element
    error: str | None = None
    """What the compiler already said of the file."""
    selector: str = ""
    place: tuple[int, int] = (0, 1)

    @property
    def dialect(self) -> Dialect:
        dialect = dialect_of(self.path)
        assert dialect is not None
        return dialect

    @property
    def markup(self) -> str:
        return splicing.markup_of(self.source, self.element)

    @property
    def where(self) -> str:
        return f"{self.path}:{locating.position(self.source, self.element.start)[0]}"


class Wish(Frozen):
    """A job's input."""

    roots: Roots
    target: Target
    instruction: str
    count: int
    sheets: tuple[Sheet, ...]
    """New rules go into the first."""
    css: str
    shared_css: str
    has_utilities: bool
    """Its classes are made on demand, from what the source names."""


class Preview(Frozen):
    """One revision."""

    name: str
    mode: Mode
    variants: tuple[Variant, ...]
    files: dict[str, str]
    copies: tuple[str, ...] = ()
    """What is written after the original, if it is wrapped."""


class Acceptance(Frozen):
    variant: int
    rewrites: tuple[Rewrite, ...] = ()
    notes: tuple[str, ...] = ()
    commit: str | None = None
    """To submit."""
    drift: str | None = None
    """What the user has edited, so that nothing can be written."""


class Session(Frozen):
    """The manifest. It is there from before the first write in the checkout until the sweep."""

    roots: Roots
    url: str
    helper: str
    pid: int
    created: Path
    """The outermost folder that was made for the revisions."""
    is_attached: bool = False
    problem: dict[str, Any] | None = None
