"""Merging waiting landings into a batch, and turning away those that cannot join one."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from eventstore import Reader
from landing.git.gateway import GitError
from landing.git.merger import Conflict
from landing.guards.gate import objection
from landing.lane.context import Lane
from landing.lane.lookup import get_landing
from landing.lane.merges import Merge, merge_landing
from landing.limits.enforce import allowance
from landing.model.events import Held, Rejected, landing_stream
from landing.model.landing import Landing
from landing.model.lifecycle import LANDINGS
from landing.model.verification import applies
from landing.model.wording import conflict
from landing.policy.classify import classify
from landing.policy.tables import POLICY_FILE, Policy
from landing.queue.advance import landed_unnoticed
from landing.queue.batch import Member
from landing.queue.errors import hold_for
from landing.queue.rules import order, replies

_REMEMBERED = 1024


@dataclass(frozen=True)
class Place:
    """Where a batch begins."""

    trunk: str
    tip: str
    """Trunk, or the tip of the last candidate that is still being verified."""
    ahead: Collection[int]
    """The landings between the two."""


def goes_alone(member: Member, policy: Policy) -> bool:
    """A new policy, or a revert, changes how whatever follows it is merged and judged. What is
    not checked must not be blamed on others. And a gain in a score must not hide a drop."""
    landing, changes = member.landing, member.merge.changes
    if landing.reverts or landing.override or any(each.path == POLICY_FILE for each in changes):
        return True
    return any(applies(c, classify(changes, policy.paths)) for c in policy.checks if c.score)


class Admission:
    def __init__(self, lane: Lane) -> None:
        self._lane = lane
        self._brings = lru_cache(maxsize=_REMEMBERED)(lane.repository.commits)
        self._judged: dict[object, Merge | Held | Rejected] = {}
        self._still_gated: dict[int, tuple[int, str]] = {}
        self.decisions = 0
        """How many holds and rejections it has recorded."""

    def forget(self) -> None:
        """Trial merges are held by no ref, so they must not be trusted for long."""
        self._judged.clear()

    def batch(self, waiting: Iterable[Landing], size: int, place: Place) -> list[Member]:
        """Merge up to `size` of the landings, one on top of the other."""
        with self._lane.store.read() as reader:
            reverted = reader.find(LANDINGS, "reverted")
        members: list[Member] = []
        allowed = allowance(self._lane, place.trunk)
        for landing in waiting:
            try:
                if len(place.ahead) >= allowed.room and not landing.is_exempt:
                    self._keep_waiting(landing, allowed.hold)
                    continue
                merge = self._admit(landing, place, reverted)
            except Exception as error:
                hold_for(error, self._lane, landing, place.trunk)
                self.decisions += 1
                continue
            if merge is None:
                continue
            member = Member(landing, merge)
            if goes_alone(member, self._lane.policy_at(place.trunk)):
                return [member] if place.tip == place.trunk else members
            members.append(member)
            if len(members) == size:
                break
            place = Place(place.trunk, merge.commit, {*place.ahead, landing.id})
        return members

    def _keep_waiting(self, landing: Landing, hold: Held | None) -> None:
        """One that is held for another reason stays so, since that one would outlast the limit."""
        if hold is None or landing.advancing:
            return
        if landing.reason in (None, hold.reason) and landing.retry_at != hold.retry_at:
            self._record(landing, hold)

    def _admit(self, landing: Landing, place: Place, reverted: Sequence[Landing]) -> Merge | None:
        if landing.advancing:  # an error cut its advance short, and `recover` finishes that
            return None
        if self._still_gated.get(landing.id) == (landing.version, place.trunk):
            return None
        try:
            firsts = self._goes_after(landing, place.trunk)
        except GitError:
            if self._lane.repository.commit_of(landing.commit) is not None:
                raise
            self._turn_away(landing, replies.commit_gone())
            return None
        for first, named in firsts:
            readiness = (order.after_named if named else order.after_contained)(first, place.ahead)
            if readiness == "blocked":
                self._turn_away(landing, replies.waits_for(first, named, place.trunk))
            if readiness != "ready":
                return None
        judged = self._judge(landing, place.tip, place.trunk, reverted)
        if isinstance(judged, Merge):
            return judged
        # What is ahead may never land, so only an objection that holds on trunk itself is final.
        if not any(first.id in place.ahead for first, _ in firsts):
            on_trunk = self._judge(landing, place.trunk, place.trunk, reverted)
            if not isinstance(on_trunk, Merge):
                self._turn_away(landing, on_trunk)
        return None

    def _goes_after(self, landing: Landing, trunk: str) -> list[tuple[Landing, bool]]:
        """The landings that must land first, and whether each was named or found in its history."""
        brought = [c for c in self._brings(trunk, landing.commit) if c != landing.commit]
        if not brought and landing.after is None:
            return []
        with self._lane.store.read() as reader:
            named = reader.get(LANDINGS, landing.after or 0)
            while named and named.superseded_by not in (None, landing.id):
                named = reader.get(LANDINGS, named.superseded_by or 0)
            others = reader.find_any(LANDINGS, [f"commit:{c}" for c in (*brought, landing.commit)])
            contained = order.contained(landing, others)
            firsts = [(each, False) for each in contained if not _follows(reader, each, landing)]
        return [(named, True), *firsts] if named and not self._arrived(named, trunk) else firsts

    def _arrived(self, first: Landing, trunk: str) -> bool:
        """A commit that did not land by itself may have come with its fix."""
        return first.revert_commit is None and self._lane.repository.contains(trunk, first.commit)

    def _judge(
        self, landing: Landing, base: str, trunk: str, reverted: Sequence[Landing]
    ) -> Merge | Held | Rejected:
        key = (
            base,
            landing.id,
            landing.override,
            *landing.approval.items(),
            *(each.id for each in reverted),
        )
        if key not in self._judged:
            if len(self._judged) >= _REMEMBERED:
                self.forget()
            merge = merge_landing(self._lane, base, landing, reverted)
            if isinstance(merge, Conflict):
                self._judged[key] = conflict(merge.paths)
            else:
                policy = self._lane.policy_at(trunk)
                self._judged[key] = objection(self._lane, policy, landing, merge) or merge
        return self._judged[key]

    def _turn_away(self, landing: Landing, reply: Held | Rejected) -> None:
        hold = landing.hold
        if (
            isinstance(reply, Held)
            and hold
            and (hold.reason, hold.gate, hold.waits_for)
            == (reply.reason, reply.gate, reply.waits_for)
        ):
            if reply.gate:
                self._still_gated[landing.id] = (landing.version, reply.trunk)
            return
        self._record(landing, reply)

    def _record(self, landing: Landing, reply: Held | Rejected) -> None:
        self.decisions += 1
        if reply.reason == "no-change" and landed_unnoticed(self._lane, landing):
            return
        with self._lane.store.write() as writer:
            if get_landing(writer, landing.id).version == landing.version:
                writer.append(landing_stream(landing.id), [reply], landing.version)


def _follows(reader: Reader, later: Landing | None, earlier: Landing) -> bool:
    """Whether a chain of `--after` leads from one to the other, so neither could wait for both."""
    while later and later.after and later.after > earlier.id:
        later = reader.get(LANDINGS, later.after)
    return later is not None and later.after == earlier.id
