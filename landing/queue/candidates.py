"""Planning a candidate, and putting it on record."""

import threading
from collections.abc import Iterable, Sequence

from eventstore import Writer
from landing.evals.rules import marks
from landing.git.repository import CANDIDATES as CANDIDATE_REFS
from landing.guards.gate import proposed_policy
from landing.lane.context import Lane
from landing.lane.merges import Merge
from landing.model import events
from landing.model.candidates import CANDIDATES
from landing.model.events import candidate_stream, landing_stream
from landing.model.lifecycle import LANDINGS
from landing.model.verification import Verification, overridden, plan_verification, tested_paths
from landing.policy.classify import Change, classify
from landing.policy.tables import Policy
from landing.queue.batch import Batch, Failed, Member
from landing.queue.rules import culprit


def begin(lane: Lane, policy: Policy, members: Sequence[Member]) -> Batch | None:
    """None if some member was cancelled, or otherwise changed, since it was merged."""
    tip, ids = members[-1].merge, tuple(member.landing.id for member in members)
    if len(members) > 1:
        base = members[0].merge.base
        tip = Merge(base, tip.commit, tip.tree, tuple(lane.repository.changes(base, tip.commit)))
    lane.repository.pin(CANDIDATE_REFS, tip.commit)
    chooser, proposed = lane.selections.between(policy, tip.base, tip.commit), None
    if members[0].landing.override:
        verification = overridden(policy, tip.changes)
    else:
        parts, proposed = [each.merge.changes for each in members], proposed_policy(lane, tip)
        verification = plan_verification(policy, tip.changes, chooser, parts, proposed)
        if members[0].landing.is_trusted_revert:
            verification = marks.unscored(verification, policy)
    with lane.store.write() as writer:
        versions = [landing.version for landing in writer.get_all(LANDINGS, ids)]
        if versions != [member.landing.version for member in members]:
            return None
        candidate = _record(writer, tip, ids, verification)
        for member in members:
            started = events.VerificationStarted(
                candidate=candidate,
                merged=member.merge.commit,
                paths=classify(member.merge.changes, policy.paths),
                restores=member.merge.restores,
            )
            writer.append(landing_stream(member.landing.id), [started], member.landing.version)
    return Batch(
        candidate, tip, members, policy, proposed, verification, chooser, threading.Event()
    )


def begin_unqueued(
    lane: Lane, policy: Policy, tip: Merge, parts: Sequence[Sequence[Change]], stop: threading.Event
) -> Batch:
    """A candidate with no landings: commits that are on trunk already, or a precheck."""
    chooser = lane.selections.between(policy, tip.base, tip.commit)
    verification = plan_verification(policy, tip.changes, chooser, parts)
    with lane.store.write() as writer:
        candidate = _record(writer, tip, (), verification)
    return Batch(candidate, tip, (), policy, None, verification, chooser, stop)


def _record(writer: Writer, tip: Merge, ids: tuple[int, ...], verification: Verification) -> int:
    last = writer.find(CANDIDATES, "all", limit=1, descending=True)
    candidate = last[0].id + 1 if last else 1
    planned = events.CandidatePlanned(
        base=tip.base, commit=tip.commit, landings=ids, verification=verification
    )
    writer.append(candidate_stream(candidate), [planned], expected=0)
    return candidate


def drop(lane: Lane, candidate: int, why: str) -> None:
    with lane.store.write() as writer:
        writer.append(candidate_stream(candidate), [events.CandidateDropped(why=why)])


def requeue_all_but(lane: Lane, in_hand: Iterable[int], why: str) -> None:
    """Nothing may stay `verifying` that the lane is not working on."""
    kept = set(in_hand)
    with lane.store.read() as reader:
        if all(each.id in kept for each in reader.find(LANDINGS, "state:verifying")):
            return
    with lane.store.write() as writer:
        for landing in writer.find(LANDINGS, "state:verifying"):
            if landing.id not in kept and not landing.advancing:
                writer.append(landing_stream(landing.id), [events.Requeued(why=why)])


def suspects_in(batch: Batch, failed: Failed) -> list[int]:
    """The members that the failure points at, by what each alone would have run."""
    subjects = {failure.test for failure in failed.run.result.failures if failure.test}
    if not subjects:
        return []
    check = failed.run.job.check

    def reach(member: Member) -> set[str]:
        own = classify(member.merge.changes, batch.policy.paths)
        if not check.takes_tests:
            return {each.path for each in own}
        return set(batch.chooser(check, tested_paths(check, own)).why)

    return culprit.suspects(subjects, {each.landing.id: reach(each) for each in batch.members})
