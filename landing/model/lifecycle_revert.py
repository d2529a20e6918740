"""What a revert does to a landing: that stays `running` for as long as the process holds it."""

from eventstore import Event
from landing.model import events
from landing.model.landing import Landing


def evolve(landing: Landing, event: Event) -> Landing:
    match event:
        case events.Reverted():
            landing = landing.but(
                reverted_by=event.by, revert_commit=event.merged, revert_reason=event.reason
            )
        case events.Restored():
            landing = landing.but(revert_commit=None, restored_by=event.by)
            if landing.state == "rolled-back":
                return landing.but(message=_fate(landing), next=None)
    is_undeployed = landing.state in ("landed", "awaiting-restart")
    return _rolled_back(landing) if is_undeployed and landing.revert_commit else landing


def follow(landing: Landing, revert: Landing) -> Landing:
    """The landing, once its revert has changed."""
    if not revert.done:
        landing = landing.but(reverting=revert.id)
    elif landing.reverting == revert.id:
        landing = landing.but(reverting=None)
    if landing.reverted_by != revert.id:
        return landing
    is_in_force = revert.in_process or revert.succeeded
    if is_in_force and landing.in_process:
        return _rolled_back(landing).but(displaced=True)
    if landing.displaced and not is_in_force:
        restarted = landing.deploy is not None and landing.deploy.action == "restart"
        reason = "released" if restarted else "deploy-skipped"
        return landing.becomes("running", reason, "It runs again.")
    return landing


def note_on(landing: Landing) -> str | None:
    """Of a landing that stands, though somebody has asked to revert it."""
    if not (landing.in_process or landing.on_trunk):
        return None
    if landing.reverting:
        return f"Landing {landing.reverting} is under way to revert it."
    if landing.reverted_by:
        return f"Its revert, landing {landing.reverted_by}, was itself rolled back."
    return None


def _rolled_back(landing: Landing) -> Landing:
    return landing.becomes("rolled-back", landing.revert_reason, _fate(landing))


def _fate(landing: Landing) -> str:
    if landing.revert_commit:
        return f"Landing {landing.reverted_by} reverted it."
    return f"It was reverted; landing {landing.restored_by} brought its content back."
