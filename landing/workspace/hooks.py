"""The moments at which the supervisor, the lane and the agent have the workspace looked after."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from affected_tests import SelectionError
from deploy.log import DeployLog
from deploy.model.events import SkipFinished
from deploy.model.folders import Folders
from deploy.model.text import listed
from deploy.releases import locks, written
from deploy.releases.build import is_built
from deploy.releases.release import Release
from deploy.releases.source import Source
from deploy.runtime.masking import mask
from landing.errors import LaneError, RefusedError, SetupError
from landing.lane.context import Lane
from landing.lane.errors import as_lane_error
from landing.lane.lookup import show
from landing.model.views import LandingView
from landing.workspace import ledger, rules
from landing.workspace.captures import CODE
from landing.workspace.edits import LIKELY_SECRET, Edits
from landing.workspace.ledger import Tree
from landing.workspace.session import Session

_PATIENCE = 60.0


class LaneWorkspace:
    """The `Workspace` that deploys are given, and what the lane itself asks of it."""

    def __init__(self, lane: Lane, folders: Folders, source: Source) -> None:
        self._lane, self._folders, self._source = lane, folders, source

    def prepare(self, release: Release) -> None:
        with _as_os_errors():
            Edits(release, self._lane.manifest).prepare()

    def enter(self, release: Release) -> None:
        self._try(partial(_enter, release), even_if_unused=release.settings.workspace)

    def settle(self) -> None:
        self._try(_settle)

    def advance(self, release: Release, target: str) -> SkipFinished | None:
        if not release.settings.workspace:
            return None
        with _as_os_errors(), self._session() as session:
            tree = session.ledger.trees.get(release.name)
            if tree and tree is not session.current:
                session.close(tree)
            if tree is None or tree is not session.current:
                return None
            moved = session.update(tree, target)
        shared = moved.shared if moved else ()
        return SkipFinished(target=target, landings=(), release=release.name, shared=shared)

    def withdraw(self) -> bool:
        had_edits = []

        def withdraw(session: Session) -> None:
            for tree in session.ledger.trees.values():
                with _noting_trouble(session):
                    had_edits.append(session.withdraw(tree))

        self._try(withdraw)
        return any(had_edits)

    def tend(self, is_live: bool) -> None:
        """Undo what will not land, and capture a workspace that has come to rest."""

        def tend(session: Session) -> None:
            if tree := self._catch_up(session):
                session.capture_if_quiet(tree)
            session.ledger.trouble = None

        self._try(tend, even_if_unused=is_live)

    def is_ahead(self) -> bool:
        """Whether the agent has edited code that is still to be captured or checked."""
        with suppress(Exception), self._session() as session:
            if tree := session.current:
                landings, edited = session.captures.landings(), session.edits_in(tree)
                coming = (landings[c.commit] for c in session.ledger.captures if c.restarts)
                classes = session.captures.classes(tree.holds.base, edited.keys() - tree.withheld)
                return bool(CODE & classes) or any(c.waiting and not c.hold for c in coming)
        return False

    def capture(self, agent: str | None, after: int | None, priority: int) -> LandingView:
        with self._session() as session:
            if (tree := self._catch_up(session)) is None:
                raise no_workspace()
            session.capture(tree, agent, after, priority)
            warnings = tuple(self._warnings(session, tree))
            laid = [each for each in session.ledger.captures if each.commit in tree.holds.captures]
            if not laid:
                raise _nothing_to_capture(tree, session.ledger.latest, warnings)
        return show(self._lane, laid[-1].landing).but(warnings=warnings)

    def _catch_up(self, session: Session) -> Tree | None:
        """Also take the steps that a supervisor has missed, as under a kill or a full disk."""
        state = DeployLog(self._lane.store).state()
        if state.live and not state.is_engaged:
            live = Release.of(self._folders, state.live)
            is_entered = session.current is not None and session.ledger.current == live.name
            if is_built(live) and not is_entered:
                _enter(live, session)
            _settle(session)
        elif session.current:
            session.update(session.current)
        return session.current

    def _warnings(self, session: Session, tree: Tree) -> Iterator[str]:
        if tree.withheld:
            yield rules.left_out(tree.withheld)
        known = {*self._lane.repository.files(tree.holds.commit), *session.edits_in(tree)}
        if ignored := sorted(set(written.changed(session.release_of(tree))) - known):
            yield (
                f"Ignored, and so not captured: {listed(ignored, 5)}. "
                "A restart sets that aside, unless it is under a `shared` path."
            )

    def _try(self, work: Callable[[Session], None], even_if_unused: bool = False) -> None:
        """For what must not fail. `status` tells what went wrong, and the lane tries again."""
        if even_if_unused or ledger.file_of(self._folders).exists():
            with suppress(Exception), self._session() as session, _noting_trouble(session):
                work(session)

    @contextmanager
    def _session(self) -> Iterator[Session]:
        if (lock := locks.acquire(self._folders, "workspace", _PATIENCE)) is None:
            busy = "Another process has been at the workspace for a minute."
            raise RefusedError("workspace-busy", busy, "Try again.")
        with lock:
            session = Session(self._lane, self._folders, self._source, lock.fileno())
            yield session
            session.save()


def no_workspace() -> SetupError:
    return SetupError(
        "no-workspace",
        "No workspace is live, so there is nothing to capture from.",
        "Set `workspace = true` in [deploy], land that, and run `landing up`. "
        "From any other checkout, commit and run `landing submit`.",
    )


def _enter(release: Release, session: Session) -> None:
    for name, tree in session.ledger.trees.items():
        if name != release.name:
            with _noting_trouble(session):
                session.capture(tree)
    session.enter(release)


def _settle(session: Session) -> None:
    for tree in [each for each in session.ledger.trees.values() if each is not session.current]:
        with _noting_trouble(session):
            session.close(tree)
    if current := session.current:
        current.is_ready = True
        session.update(current)


def _nothing_to_capture(tree: Tree, latest: int | None, warnings: tuple[str, ...]) -> LaneError:
    if any(why.startswith(LIKELY_SECRET) for why in tree.withheld.values()):
        way = "Take it out, or keep the file under a `shared` path, and capture again."
        return RefusedError("likely-secret", " ".join(warnings), way)
    said = " ".join(["The workspace has no change to capture.", *warnings])
    last = f" The last capture is landing {latest}: see `landing show {latest}`." if latest else ""
    return RefusedError("no-change", said, f"Edit its files first.{last}")


@contextmanager
def _noting_trouble(session: Session) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        session.ledger.trouble = mask(as_lane_error(error).message)[:1000]


@contextmanager
def _as_os_errors() -> Iterator[None]:
    try:
        yield
    except (LaneError, SelectionError) as error:
        raise OSError(str(error)) from error
