"""Planning a candidate, and putting it on record."""

from collections.abc import Iterable, Sequence

from landing.git.repository import CANDIDATES as CANDIDATE_REFS
from landing.lane.context import Lane
from landing.model import events
from landing.model.candidates import CANDIDATES
from landing.model.events import candidate_stream, landing_stream
from landing.model.lifecycle import LANDINGS
from landing.model.verification import plan_verification, tested_paths
from landing.policy.classify import classify
from landing.policy.tables import Policy
from landing.queue.rules import culprit
from landing.queue.verify import Batch, Failed, Member


def begin(lane: Lane, policy: Policy, members: Sequence[Member]) -> Batch | None:
    """None if some member was cancelled, or otherwise changed, since it was merged."""
    base, commit = members[0].merge.base, members[-1].merge.commit
    lane.repository.pin(CANDIDATE_REFS, commit)
    changes = (
        members[0].merge.changes if len(members) == 1 else lane.repository.changes(base, commit)
    )
    chooser = lane.selections.between(policy, base, commit)
    verification = plan_verification(policy, changes, chooser)
    ids = tuple(member.landing.id for member in members)
    with lane.store.write() as writer:
        versions = [landing.version for landing in writer.get_all(LANDINGS, ids)]
        if versions != [member.landing.version for member in members]:
            return None
        last = writer.find(CANDIDATES, "all", limit=1, descending=True)
        candidate = last[0].id + 1 if last else 1
        planned = events.CandidatePlanned(
            base=base, commit=commit, landings=ids, verification=verification
        )
        writer.append(candidate_stream(candidate), [planned], expected=0)
        for member in members:
            started = events.VerificationStarted(
                candidate=candidate,
                merged=member.merge.commit,
                paths=classify(member.merge.changes, policy.paths),
                restores=member.merge.restores,
            )
            writer.append(landing_stream(member.landing.id), [started], member.landing.version)
    return Batch(candidate, members, policy, verification, chooser)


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
