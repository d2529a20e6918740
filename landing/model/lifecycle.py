"""A landing's life, as a fold over events."""

from collections.abc import Iterator

from eventstore import Projection, Recorded
from landing.model import events, lifecycle_deploy, lifecycle_repair
from landing.model.landing import Landing
from landing.model.wording import for_its_author

_QUEUED = "It is waiting for its turn."


def evolve(landing: Landing | None, recorded: Recorded) -> Landing | None:
    event = recorded.event
    if isinstance(event, events.Submitted):
        landing = Landing(
            **dict(event),
            id=events.number_in(recorded.stream, "landing"),
            version=0,
            state="queued",
            message=_QUEUED,
            next=_wait_for(recorded.stream.removeprefix("landing-")),
            submitted_at=recorded.at,
        )
    if landing is None:
        return None
    if recorded.stream == events.landing_stream(landing.id):
        landing = _in_the_queue(landing, recorded).but(version=recorded.version)
    return lifecycle_deploy.evolve(landing, recorded)


def _in_the_queue(landing: Landing, recorded: Recorded) -> Landing:
    wait = _wait_for(landing.id)
    match event := recorded.event:
        case events.VerificationStarted():
            return landing.becomes("verifying", None, "Its checks are running.", wait).but(
                candidate=event.candidate,
                trial=event.merged,
                paths=event.paths,
                restores=event.restores,
            )
        case events.Requeued():
            return landing.becomes("queued", None, f"{event.why} {_QUEUED}", wait)
        case events.Held():
            return landing.becomes("held", event.reason, event.message, event.next).but(
                hold=event,
                holds=_in_a_row(landing, event),
                last_held=(event.reason, event.trunk),
                failure=event.failure,
                paths=event.paths or landing.paths,
            )
        case events.Rejected():
            next_step = for_its_author(event, landing)
            rejected = landing.becomes("rejected", event.reason, event.message, next_step)
            return rejected.but(failure=event.failure, approval={}, override=None)
        case events.Cancelled(superseded_by=None):
            return landing.becomes("cancelled", "by-request", "It was cancelled.")
        case events.Cancelled(superseded_by=int(newer)):
            message = f"Landing {newer}, a newer commit of the same branch, took its place."
            cancelled = landing.becomes("cancelled", "superseded", message, _wait_for(newer))
            return cancelled.but(superseded_by=newer)
        case events.Retried():
            again = landing.becomes("queued", None, _QUEUED, wait)
            override = landing.override if landing.waiting else None
            return again.but(holds=0, deploy=None, trial=None, override=override)
        case events.Approved():
            approved = landing.becomes("queued", None, f"An operator approved it. {_QUEUED}", wait)
            return approved.but(approval=event.gate)
        case events.Overridden():
            queued = landing.becomes("queued", None, f"An operator overrode it. {_QUEUED}", wait)
            return queued.but(holds=0, override=event.reason)
        case events.AdvanceIntended() if landing.override:
            return landing.but(advancing=True, message="Trunk is being moved.")
        case events.AdvanceIntended():
            return landing.but(advancing=True, message="It passed, and trunk is being moved.")
        case events.Landed():
            message = "It is on trunk, and not yet running." if event.deploys else "It is on trunk."
            return landing.becomes("landed", None, message, wait if event.deploys else None).but(
                merged=event.merged,
                landed_at=recorded.at,
                deploys=event.deploys,
                reverted_by=None,
                revert_commit=None,
            )
        case events.Reverted():
            if landing.on_trunk:
                message = f"Landing {event.by} reverted it."
                landing = landing.becomes("rolled-back", event.reason, message)
            return landing.but(reverted_by=event.by, revert_commit=event.merged)
        case events.Restored():
            message = f"It was reverted; landing {event.by} brought its content back."
            return landing.but(revert_commit=None, message=message, next=None)
    return lifecycle_repair.evolve(landing, event)


def _in_a_row(landing: Landing, hold: events.Held) -> int:
    reason, trunk = landing.last_held or (None, None)
    # A dirty checkout that merely outlasts other landings is no reason to wait longer.
    afresh = reason != hold.reason or (reason == "checkout-dirty" and trunk != hold.trunk)
    return 1 if afresh else landing.holds + 1


def _wait_for(landing: int | str) -> str:
    return f"Run `landing wait {landing}` to learn how it ends."


def _keys(recorded: Recorded) -> set[int]:
    own = events.number_in(recorded.stream, "landing")
    return {*lifecycle_deploy.concerns(recorded), *([] if own is None else [own])}


def _tags(landing: Landing) -> Iterator[str]:
    yield from ("all", f"state:{landing.state}", f"commit:{landing.commit}")
    yield "done" if landing.done else "open"
    yield from (f"path:{each.path}" for each in landing.paths)
    yield from (f"reverts:{reverted}" for reverted in landing.reverts)
    optional = {
        f"agent:{landing.agent}": landing.agent is not None,
        f"proposal:{landing.proposal}": landing.proposal is not None,
        f"repairs:{landing.repairs}": landing.repairs is not None,
        f"waiting-branch:{landing.branch}": landing.waiting and landing.branch is not None,
        f"merged:{landing.merged}": landing.merged is not None,
        "waiting": landing.waiting,
        "urgent": landing.rollback and landing.state == "queued",
        "rate-limited": landing.reason == "rate-limit",
        "advancing": landing.advancing,
        "undeployed": landing.on_trunk and not landing.done,
        "reverted": landing.revert_commit is not None,
        "judged": landing.merged is not None or landing.reason == "check-failed",
    }
    yield from (tag for tag, applies in optional.items() if applies)


LANDINGS = Projection(
    "landings", Landing, _keys, evolve, _tags, lambda landing: landing.id, version=5
)
