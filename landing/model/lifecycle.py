"""A landing's life, as a fold over events."""

import unicodedata
from collections.abc import Iterator
from datetime import datetime

from eventstore import Projection, Recorded
from landing.model import events, lifecycle_deploy, lifecycle_repair, lifecycle_revert
from landing.model.landing import Attempt, Landing
from landing.model.wording import for_its_author

_QUEUED = "It is waiting for its turn."
_MOST_ATTEMPTS = 10
WORD = "word:"
"""Begins the tag of each word that a search may find."""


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
    before = landing
    if recorded.stream == events.landing_stream(landing.id):
        landing = _in_the_queue(landing, recorded).but(version=recorded.version)
    landing = lifecycle_revert.evolve(lifecycle_deploy.evolve(landing, recorded), event)
    return _remembering(before, landing, recorded.at)


def _follow(landing: Landing, revert: Landing, recorded: Recorded) -> Landing:
    return _remembering(landing, lifecycle_revert.follow(landing, revert), recorded.at)


def _remembering(before: Landing, after: Landing, at: datetime) -> Landing:
    """Note when it finishes, and keep the failure that a new attempt takes the place of."""
    if (before.state, before.done) == (after.state, after.done):
        return after
    after = after.but(finished_at=at if after.done else None)
    had_failed = before.done or (before.failure and before.reason not in events.NEEDS_APPROVAL)
    if not (had_failed and after.waiting):
        return after
    attempt = Attempt(
        retried_at=at, **{name: value for name, value in before if name in Attempt.model_fields}
    )
    return after.but(attempts=(*before.attempts, attempt)[-_MOST_ATTEMPTS:])


def without_its_turn(message: str) -> str:
    """What a queued landing is told, for when no turn is coming."""
    return message.removesuffix(_QUEUED)


def words_in(text: str) -> list[str]:
    """As a search compares them."""
    return unicodedata.normalize("NFKC", text).casefold().split()


def _in_the_queue(landing: Landing, recorded: Recorded) -> Landing:
    wait = _wait_for(landing.id)
    match event := recorded.event:
        case events.VerificationStarted():
            return landing.becomes("verifying", None, "Its checks are running.", wait).but(
                candidate=event.candidate,
                trial=event.merged,
                paths=event.paths,
                touches=(),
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


def _tags(landing: Landing) -> Iterator[str | tuple[str, int]]:
    yield from ("all", f"state:{landing.state}", f"commit:{landing.commit}")
    yield "done" if landing.done else "open"
    if landing.finished_at:
        yield "finished", int(landing.finished_at.timestamp() * 1e6)
    paths = [each.path for each in landing.paths] or landing.touches
    yield from (f"path:{path}" for path in paths)
    text = " ".join([landing.title, landing.branch or "", landing.agent or "", *paths])
    yield from (WORD + word for word in words_in(text))
    yield from (f"reverts:{reverted}" for reverted in landing.reverts)
    optional = {
        f"agent:{landing.agent}": landing.agent is not None,
        f"proposal:{landing.proposal}": landing.proposal is not None,
        f"repairs:{landing.repairs}": landing.repairs is not None,
        f"waiting-branch:{landing.branch}": landing.waiting and landing.branch is not None,
        f"merged:{landing.merged}": landing.merged is not None,
        "waiting": landing.waiting,
        "failed": landing.state in ("rejected", "rolled-back"),
        "urgent": landing.rollback and landing.state == "queued",
        "rate-limited": landing.reason == "rate-limit",
        "advancing": landing.advancing,
        "undeployed": landing.on_trunk and not landing.done,
        "reverted": landing.revert_commit is not None,
        "judged": landing.merged is not None or landing.reason == "check-failed",
    }
    yield from (tag for tag, applies in optional.items() if applies)


LANDINGS = Projection(
    "landings",
    Landing,
    _keys,
    evolve,
    _tags,
    lambda landing: landing.id,
    version=6,
    dependents=lambda landing: landing.reverts,
    follow=_follow,
)
