"""Deploy events, as a person reads them."""

from deploy.model import events as ev
from deploy.model.text import listed
from eventstore import Event

_PLAIN: dict[type[Event], str] = {
    ev.RestartSuperseded: "A newer plan takes its place.",
    ev.RestartClaimed: "A supervisor has claimed it.",
    ev.BuildBegun: "Building the release.",
    ev.SnapshotTaken: "The snapshot is taken.",
    ev.MigrationBegun: "Migrating.",
    ev.MigrationFinished: "The migration has finished.",
    ev.MigrationLost: "The supervisor died during the migration. Its outcome is unknown.",
    ev.FailureCleared: "Its failure no longer holds up deploys.",
}
_OUTCOMES = {
    "acquitted": "what had failed works now",
    "outside-cause": "what ran before does not work either",
    "migration": "going back would cross a migration",
    "dropped": "trunk no longer deploys what had failed",
}


def tell(event: Event) -> str | None:
    """One sentence or two, or None for an event that is not worth a line."""
    if isinstance(event, ev.DeployEvent):
        text = _PLAIN.get(type(event)) or _of_restart(event)
        return text and f"Deploy {event.deploy}: {text}"
    match event:
        case ev.RestartRequested():
            return f"The {event.by} asks for a restart. {event.why}".strip()
        case ev.SkipFinished(release=str()):
            return f"Release {event.release} now holds {event.target[:12]}, with no restart."
        case ev.Reloaded():
            return "The process was told to reload."
        case ev.ReloadFailed():
            return f"The reload failed. {event.detail}"
        case ev.ProcessReady():
            return f"Release {event.release} is ready" + (
                f", pid {event.pid}." if event.pid else "."
            )
        case ev.ProcessExited():
            return f"Release {event.release} is down. {event.detail}"
        case ev.SupervisorResumed():
            return f"The supervisor goes on. It was held up: {event.why}"
    return _of_search(event)


def _of_search(event: Event) -> str | None:
    match event:
        case ev.TrialFailed():
            return f"{event.commit[:12]} has failed. Looking for the cause. {event.fault.detail}"
        case ev.TrialPassed():
            return f"{event.commit[:12]} works."
        case ev.SearchEnded():
            return f"Nobody is blamed: {_OUTCOMES[event.outcome]}."
        case ev.Recovered():
            return "The process works again."
        case ev.RetreatBegun():
            without = f", without landing {listed(event.landings)}" if event.landings else ""
            return f"Going back to {event.commit[:12]}{without}."
        case ev.LandingsGone():
            return f"Trunk no longer holds landing {listed(event.landings)}."
    return None


def _of_restart(event: ev.DeployEvent) -> str | None:
    match event:
        case ev.RestartPlanned():
            why = f"because of {listed(event.because)}" if event.because else "as requested"
            return f"A restart into {event.target[:12]} is planned, {why}."
        case ev.ReleaseBuilt():
            return f"Release {event.release} is built."
        case ev.Drained(cut_off=True):
            return "The drain reached its deadline, so work under way is cut off."
        case ev.OldReleaseStopped(killed=True):
            return "The old process outstayed TERM, and was killed."
        case ev.MigrationResolved():
            return f"An operator found the migration {event.outcome}: {event.evidence}"
        case ev.ProbationBegun():
            return "Probation begins."
        case ev.WentLive():
            return f"Release {event.release} is live."
        case ev.RollbackBegun():
            return f"Undoing it. {event.fault.detail}"
        case ev.SnapshotRestored():
            return f"The snapshot is restored. The failed state is in {event.aside}."
        case ev.RestartFailed():
            back = f"Release {event.returned_to} is live." if event.returned_to else ""
            return f"It has failed ({event.fault.reason}). {event.return_failed or back}".strip()
        case ev.Blamed():
            who = f"Landing {listed(event.blamed)}" if event.blamed else event.target[:12]
            return f"{who} stays out. {event.fault.detail}"
        case ev.RevertRequested():
            return event.refusal or f"Landing {event.landing} reverts it."
    return None
