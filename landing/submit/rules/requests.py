"""What each request does to a landing. It may be refused, or have nothing left to do."""

from collections.abc import Mapping

from eventstore import Event
from landing.errors import RefusedError
from landing.model import events
from landing.model.landing import Landing

_OVERRIDABLE = ("check-failed", "trunk-red", "no-verdict", "rate-limit", *events.NEEDS_APPROVAL)


def cancel(landing: Landing) -> list[Event]:
    if landing.state == "cancelled":
        return []
    _still_waiting(landing)
    if landing.rollback:
        raise RefusedError(
            "rollback-revert",
            f"Landing {landing.id} takes a failed deploy off trunk, and cannot be cancelled.",
            "Commit a fix on the branch that failed, and submit that.",
        )
    return [events.Cancelled()]


def retry(landing: Landing, being_reverted: bool) -> list[Event]:
    if landing.state in ("queued", "verifying"):
        return []
    if landing.reason in events.NEEDS_APPROVAL:
        raise RefusedError(
            "needs-approval",
            f"Landing {landing.id} waits for an operator, so trying again changes nothing.",
            "Wait for the decision, or submit a commit without the part that is held.",
        )
    is_off_trunk = landing.revert_commit or being_reverted or landing.reason == "gone"
    if landing.state == "rolled-back" and not is_off_trunk:
        raise RefusedError(
            "not-reverted",
            f"The content of landing {landing.id} is on trunk, so it cannot land again.",
            "Submit a fix. `landing status` shows what is deployed.",
        )
    if landing.state == "cancelled":
        raise RefusedError(
            "not-retryable",
            f"Landing {landing.id} was cancelled.",
            f"Run `landing submit {landing.commit}` to queue its commit afresh.",
        )
    if landing.on_trunk:
        raise RefusedError(
            "not-retryable",
            f"Landing {landing.id} is {landing.state}; there is nothing to try again.",
            f"Run `landing show {landing.id}`.",
        )
    return [events.Retried()]


def approve(landing: Landing, seen: Mapping[str, str] | None) -> list[Event]:
    if landing.hold and landing.hold.gate:
        if seen is not None and seen != landing.hold.gate:
            raise RefusedError(
                "diff-changed",
                f"What landing {landing.id} would change is no longer what you looked at.",
                "Look at its diff again, and then decide.",
            )
        return [events.Approved(gate=landing.hold.gate)]
    if landing.approval and landing.state in ("queued", "verifying"):
        return []
    raise RefusedError(
        "nothing-to-approve",
        f"Landing {landing.id} is {landing.state}, and does not wait for approval.",
        "Run `landing status` to see which landings do.",
    )


def override(landing: Landing, reason: str) -> list[Event]:
    if landing.override and landing.state in ("queued", "verifying"):
        return []
    if landing.reason not in _OVERRIDABLE:
        fate = f"{landing.state} ({landing.reason})" if landing.reason else landing.state
        raise RefusedError(
            "not-overridable",
            f"Landing {landing.id} is {fate}. Only a check or a guard can be overridden.",
            landing.next or f"Run `landing show {landing.id}`.",
        )
    return [events.Overridden(commit=landing.commit, reason=reason)]


def reject(landing: Landing, why: str | None) -> list[Event]:
    if landing.state == "rejected" and landing.reason == "by-operator":
        return []
    _still_waiting(landing)
    message = f"An operator rejected it: {why}" if why else "An operator rejected it."
    next_step = "Submit a commit without the part that was objected to."
    return [events.Rejected(reason="by-operator", message=message, next=next_step)]


def supersedes(new: events.Submitted, old: Landing) -> bool:
    # Two agents, each in a clone of its own, may well pick the same name for a branch.
    same_author = new.agent == old.agent or None in (new.agent, old.agent)
    return old.branch == new.branch and same_author and old.waiting and not old.advancing


def _still_waiting(landing: Landing) -> None:
    if landing.advancing or landing.on_trunk:
        raise RefusedError(
            "too-late",
            f"Trunk has moved, or is moving, to landing {landing.id}.",
            f"Run `landing revert {landing.id}` to undo it.",
        )
    if not landing.waiting:
        raise RefusedError(
            "too-late",
            f"Landing {landing.id} has already ended: it is {landing.state}.",
            f"Run `landing show {landing.id}`.",
        )
