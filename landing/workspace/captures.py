"""The captures that have yet to be deployed: queueing them, and laying them on top of a commit."""

from collections.abc import Collection, Iterable
from functools import lru_cache, partial

from landing.git.merger import Conflict
from landing.git.repository import Repository
from landing.lane.context import Lane
from landing.lane.lookup import get_landing
from landing.model.events import Cancelled, Submitted, landing_stream
from landing.model.landing import Landing
from landing.model.lifecycle import LANDINGS
from landing.policy.classify import Change, PathClass, classify
from landing.submit.commands import enqueue
from landing.workspace import rules
from landing.workspace.ledger import Ledger
from landing.workspace.rules import Capture, Fate, Layout

CODE = {"core", "ui"}
"""The classes of path that a process reads as it starts."""
_contains = lru_cache(maxsize=4096)(Repository.contains)
"""It is asked of every capture, at each look."""


class Captures:
    def __init__(self, lane: Lane, ledger: Ledger) -> None:
        self._lane, self._ledger = lane, ledger
        self._contains = partial(_contains, lane.repository)

    def queue(self, submitted: Submitted, on: Layout) -> Capture:
        landing = enqueue(self._lane, submitted.but(captured=True))
        self._ledger.latest = landing.id
        restarts = bool(CODE & self.classes(on.base, self.paths(on.commit, submitted.commit)))
        return Capture(commit=submitted.commit, landing=landing.id, on=on, restarts=restarts)

    def paths(self, old: str, new: str) -> list[str]:
        return [each.path for each in self._lane.repository.changes(old, new)] if old != new else []

    def classes(self, base: str, paths: Iterable[str]) -> set[PathClass]:
        changes = [Change(path, "100644", "100644", "", "") for path in paths]
        return {each.kind for each in classify(changes, self._lane.policy_at(base).paths)}

    def landings(self) -> dict[str, Landing]:
        if not self._ledger.captures:
            return {}
        with self._lane.store.read() as reader:
            found = {c.commit: reader.get(LANDINGS, c.landing) for c in self._ledger.captures}
        known = {commit: each for commit, each in found.items() if each and each.commit == commit}
        if len(known) == len(found):
            return known
        # The store was restored from a backup that is older than they are.
        listed = self._ledger.captures
        self._ledger.captures = [c if c.commit in known else self._again(c) for c in listed]
        return self.landings()

    def fates(self, base: str, landings: dict[str, Landing]) -> dict[str, Fate]:
        is_deployed = not landings or base == self._lane.trunk.cached()
        return {commit: rules.fate_of(each, is_deployed) for commit, each in landings.items()}

    def review(self, base: str, landings: dict[str, Landing]) -> list[Capture]:
        """Drop those that will not land, and return them. Redo those that were made on top."""
        before, dropped = self._ledger.captures, []
        now: dict[str, Capture] = {}
        verdicts = rules.review(before, self.fates(base, landings))
        for capture, verdict in zip(before, verdicts, strict=True):
            if verdict == "keep":
                now[capture.commit] = capture
            elif verdict == "redo" and (new := self._redo(capture, landings[capture.commit], now)):
                now[capture.commit] = new
            else:
                dropped.append(capture)
        self._ledger.captures = self._undeployed(base, list(now.values()))
        return dropped

    def layout(self, base: str, held: Layout, with_code: bool) -> Layout:
        """What a workspace at `base` should hold. Without `with_code`, it gains no such capture."""
        wanted: dict[str, Capture] = {}
        for each in self._ledger.captures:
            is_due = with_code or not each.restarts or each.commit in held.captures
            # Its history must bring nothing else, such as a change that was rolled back.
            below = (commit for commit in (each.on.base, *each.on.captures) if commit not in wanted)
            if is_due and not each.out and all(self._contains(base, commit) for commit in below):
                wanted[each.commit] = each
        if (base, tuple(wanted)) == (held.base, held.captures):
            return held
        layout = self._stack(base, wanted.values())
        self.take_out(wanted.keys() - set(layout.captures))
        return layout

    def take_out(self, commits: Collection[str]) -> None:
        listed = self._ledger.captures
        self._ledger.captures = [c.but(out=True) if c.commit in commits else c for c in listed]

    def _again(self, lost: Capture) -> Capture:
        title, trunk = self._lane.repository.title(lost.commit), self._lane.trunk.cached()
        return self.queue(Submitted(commit=lost.commit, trunk=trunk, title=title), lost.on)

    def _stack(self, base: str, captures: Iterable[Capture]) -> Layout:
        """One that conflicts is passed over, with those on top of it."""
        merger, layout, passed_over = self._lane.merger, Layout.of(base), set[str]()
        for each in captures:
            if not passed_over.isdisjoint(each.on.captures):
                merged: str | Conflict = Conflict(())
            elif self._contains(each.commit, layout.commit):
                merged = each.commit
            elif not isinstance(merged := merger.merge(layout.commit, each.commit), Conflict):
                title = f"Keep landing {each.landing} in the workspace"
                merged = merger.commit(merged, title, layout.commit, each.commit)
            if isinstance(merged, Conflict):
                passed_over.add(each.commit)
            else:
                layout = layout.but(commit=merged, captures=(*layout.captures, each.commit))
        return layout

    def _redo(self, old: Capture, landing: Landing, now: dict[str, Capture]) -> Capture | None:
        """None if nothing of its own change is left, or that cannot be told from the rest."""
        lane = self._lane
        on = self._stack(old.on.base, (now[each] for each in old.on.captures if each in now))
        tree = lane.merger.apply(on.commit, old.on.commit, old.commit)
        if isinstance(tree, Conflict) or tree == lane.repository.tree_of(on.commit):
            return None
        submitted = Submitted(
            commit=lane.merger.commit(tree, f"{landing.title}\n", on.commit),
            trunk=lane.trunk.cached(),
            title=landing.title,
            agent=landing.agent,
            after=landing.after,
            priority=landing.priority,
        )
        new = self.queue(submitted, on)
        with lane.store.write() as writer:
            landing = get_landing(writer, landing.id)
            if landing.waiting and not landing.advancing and landing.id != new.landing:
                superseded = Cancelled(superseded_by=new.landing)
                writer.append(landing_stream(landing.id), [superseded], landing.version)
        return new.but(out=old.out)

    def _undeployed(self, base: str, captures: list[Capture]) -> list[Capture]:
        """One that is deployed is remembered while another, which it could spoil, lies on it."""
        deployed = {each.commit for each in captures if self._contains(base, each.commit)}
        layouts = [each.on for each in captures if each.commit not in deployed]
        layouts += [tree.holds for tree in self._ledger.trees.values()]
        forgotten = deployed.difference(*(layout.captures for layout in layouts))
        remembered = (each for each in captures if each.commit not in forgotten)
        return [each.but(out=True) if each.commit in deployed else each for each in remembered]
