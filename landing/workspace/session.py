"""Work on the workspaces, under their lock. After a kill at any point, its next holder goes on.

Only `_move` writes to a workspace, and only from one recorded layout to another. So whatever
differs from the recorded one is the agent's, and it is captured before a move could touch it.
"""

import time
from collections.abc import Collection
from datetime import UTC, datetime
from itertools import count

from deploy.log import DeployLog
from deploy.model import events
from deploy.model.folders import Folders
from deploy.model.spec import is_under
from deploy.releases import hot, state_problems, written
from deploy.releases.release import Release
from deploy.releases.source import Source
from landing.git.objects import TRANSFER_TIMEOUT
from landing.lane.context import Lane
from landing.model.events import Submitted
from landing.workspace import ledger, rules
from landing.workspace.captures import CODE, Captures
from landing.workspace.checkout import Checkout
from landing.workspace.edits import Edits
from landing.workspace.ledger import Tree
from landing.workspace.rules import Capture, Layout

_PINS = "refs/landing/workspace"
_TRIES = 2
"""How often a move makes way for an agent that keeps writing the same files."""
_LONGEST_UNREST = 20
"""In periods of `quiet`. A workspace that never rests is captured after this many."""


class Session:
    def __init__(self, lane: Lane, folders: Folders, source: Source, lock: int) -> None:
        self._lane, self._folders, self._source, self._lock = lane, folders, source, lock
        self.ledger = ledger.read(folders)
        self.captures = Captures(lane, self.ledger)
        self._checkout = Checkout(folders, lane.manifest)

    @property
    def current(self) -> Tree | None:
        return self.ledger.trees.get(self.ledger.current or "")

    def save(self) -> None:
        ledger.write(self._folders, self.ledger)

    def release_of(self, tree: Tree) -> Release:
        return Release(self._folders, tree.deploy, tree.holds.base)

    def edits_in(self, tree: Tree) -> dict[str, bool]:
        self._finish_move(tree)
        return self._edits(tree).since(tree.holds.commit, self._head(tree))

    def enter(self, release: Release) -> None:
        """Make a release the one that runs. If it is no workspace, there is none from now on."""
        if (left := self.current) and self.ledger.current != release.name:
            self._checkout.detach(self.release_of(left))
        if not release.settings.workspace:
            self.ledger.current = None
            return
        self._checkout.attach(release)
        if release.name not in self.ledger.trees:
            ledger.mark_of(self._folders, release.name).touch()
            tree = Tree(deploy=release.deploy, holds=Layout.of(release.commit))
            self.ledger.trees[release.name], self.ledger.current = tree, None
        tree = self.ledger.trees[release.name]
        if self.ledger.current != release.name:
            self.ledger.current, tree.is_ready = release.name, False
            tree.moving_to = tree.moving_to or tree.holds  # HEAD has yet to follow.
        tree.runs_edits = False
        self.save()
        self.update(tree)
        unchecked = [*self.captures.paths(tree.holds.base, tree.holds.commit), *self.edits_in(tree)]
        tree.runs_edits = bool(CODE & self.captures.classes(tree.holds.base, unchecked))

    def capture(
        self, tree: Tree, agent: str | None = None, after: int | None = None, priority: int = 0
    ) -> Capture | None:
        """Queue what differs, if anything does that may be captured."""
        lane, edits, paths = self._lane, self._edits(tree), self.edits_in(tree)
        held, latest, capture = tree.holds, edits.latest(paths), None
        files, withheld = edits.tree(held.commit, paths) if paths else (None, {})
        if files and files != lane.repository.tree_of(held.commit):
            head = self._head(tree)
            head = head if head and edits.may_bring(held.commit, head) else None
            title = rules.title_of([path for path in paths if path not in withheld])
            commit = edits.commit(files, f"{title}\n", held.commit, head)
            lane.repository.fetch(str(edits.directory), commit, TRANSFER_TIMEOUT)
            submitted = Submitted(
                commit=commit,
                trunk=lane.trunk.cached(),
                title=lane.repository.title(head) if head else title,
                agent=agent,
                after=after,
                priority=priority,
            )
            capture = self.captures.queue(submitted, held)
            others = (each for each in self.ledger.captures if each.commit != commit)
            self.ledger.captures = [*others, capture]
            tree.holds = held.but(commit=commit, captures=(*held.captures, commit))
        tree.withheld, tree.looked_at, tree.edited_since = withheld, latest, None
        self.save()
        return capture

    def capture_if_quiet(self, tree: Tree) -> None:
        paths, now, quiet = self.edits_in(tree), time.time(), tree.deploy.settings.quiet
        latest = self._edits(tree).latest(paths)
        if paths.keys() == tree.withheld.keys() and latest <= tree.looked_at:
            tree.edited_since = None
            return
        tree.edited_since = tree.edited_since or now
        if now - latest >= quiet or now - tree.edited_since >= _LONGEST_UNREST * quiet:
            self.capture(tree)

    def update(self, tree: Tree, base: str | None = None) -> events.SkipFinished | None:
        """Undo the captures that will not land, and lay the others on `base` or on its own."""
        self._finish_move(tree)
        is_skip = base not in (None, tree.holds.base)
        base = base or tree.holds.base
        fates = self.captures.fates(base, self.captures.landings())
        for each in [each for each in self.ledger.captures if fates[each.commit] == "failed"]:
            self._make_way(tree, self.captures.paths(each.on.commit, each.commit))  # Its fix?
        for attempt in count():
            self._review(base)
            wanted = self.captures.layout(base, tree.holds, with_code=tree.is_ready)
            if wanted == tree.holds:
                return None
            paths = self.captures.paths(tree.holds.commit, wanted.commit)
            if attempt == 0 and ((is_skip and paths) or self._head(tree)):
                captured = self.capture(tree)
            else:
                captured = self._make_way(tree, paths) if attempt < _TRIES else None
            if captured is None:
                break
        finished = self._move(tree, wanted)
        if tree.is_ready:
            self._tell_the_process(tree, paths, is_skip)
        return finished

    def withdraw(self, tree: Tree) -> bool:
        """Bring a tree back to its deployed commit. Return whether that changed a file."""
        self.capture(tree)
        self.captures.take_out([each.commit for each in self.ledger.captures])
        base = tree.holds.base
        withheld = tree.withheld.keys() & self._lane.repository.files(base) if tree.withheld else ()
        had_edits = bool(withheld or self.captures.paths(tree.holds.commit, base))
        self._move(tree, Layout.of(base), also=withheld)
        return had_edits

    def close(self, tree: Tree) -> None:
        """Leave a release as its commit has it, for a rollback. What no landing has goes aside."""
        release, live = self.release_of(tree), self.current
        try:
            self.capture(tree)
            self._move(tree, Layout.of(release.commit))
        finally:
            new = self.release_of(live) if live else None
            written.keep_uncommitted(release, written.changed(release), new, self._source)
            del self.ledger.trees[release.name]
            if not self.ledger.trees:
                self.ledger.captures = []
            self.save()

    def _make_way(self, tree: Tree, paths: Collection[str]) -> Capture | None:
        """Capture, if the agent has edited one of these paths."""
        edited = self.edits_in(tree) if paths else {}
        is_in_the_way = any(is_under(a, b) or is_under(b, a) for a in edited for b in paths)
        return self.capture(tree) if is_in_the_way else None

    def _review(self, base: str) -> None:
        landings = self.captures.landings()
        for each in self.captures.review(base, landings):
            if landings[each.commit].reason == "conflict":
                aside = state_problems.conflict(self._folders, f"landing-{each.landing}")
                if not aside.exists():
                    aside.mkdir(parents=True)
                    own = self.captures.paths(each.on.commit, each.commit)
                    self._source.export(each.commit, aside, own)
        self.save()

    def _finish_move(self, tree: Tree) -> None:
        if tree.moving_to:
            self._move(tree, tree.moving_to)

    def _move(
        self, tree: Tree, to: Layout, also: Collection[str] = ()
    ) -> events.SkipFinished | None:
        repository, held, finished = self._lane.repository, tree.holds.commit, None
        repository.pin(_PINS, to.commit)
        tree.moving_to = to
        self.save()
        release = Release(self._folders, tree.deploy, held)
        if also or self.captures.paths(held, to.commit):
            aside = state_problems.conflict(self._folders, f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}")
            finished = hot.write(release, self._source, to.commit, aside, also)
        if tree is self.current:
            index = self._edits(tree).index_of(to.commit)
            self._checkout.move_to(release, to.commit, index, keep_staged=tree.is_ready)
        tree.holds, tree.moving_to = to, None
        self.save()
        in_use = {each.holds.commit for each in self.ledger.trees.values()}
        repository.unpin(_PINS, set(repository.pinned(_PINS)) - in_use)
        return finished

    def _tell_the_process(self, tree: Tree, paths: Collection[str], is_skip: bool) -> None:
        """It may have read what was undone. A skip has it reload anyway."""
        log, classes = DeployLog(self._lane.store), self.captures.classes(tree.holds.base, paths)
        if tree.runs_edits and CODE & classes:
            why = "The process started on edits of its own, which have been undone."
            log.record(events.RestartRequested(by="lane", why=why))
            tree.runs_edits = False
        elif "hot" in classes and tree.deploy.settings.reload and not is_skip:
            log.record(events.ReloadOwed(commit=tree.holds.base))

    def _head(self, tree: Tree) -> str | None:
        return self._checkout.ahead_of(tree.holds.commit) if tree is self.current else None

    def _edits(self, tree: Tree) -> Edits:
        return Edits(self.release_of(tree), self._lane.manifest, (self._lock,))
