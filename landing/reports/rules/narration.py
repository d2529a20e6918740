"""Events as sentences, for a landing's timeline and the progress of `landing run`."""

import deploy.model.events
import deploy.model.narration
from deploy.model.problems import Problem
from deploy.model.text import listed
from eventstore import Event
from landing.evals.rules import marks
from landing.model import authoring, events, lifecycle_deploy, lifecycle_repair, subscriptions
from landing.model.verification import PlannedCheck

_SKIPPED = {
    "policy": "not run, by policy",
    "no-affected-tests": "no test is affected",
    "no-files": "no changed file is left to check",
    "overridden": "not run, as an operator overrode it",
    "revert": "not run, as no score may stop this revert",
    "replaced": "replaced by the new policy's, as it fails on trunk too",
    "earlier-failure": "not finished, as another check had failed",
}


def tell(event: Event) -> str | None:
    """None for what is not worth a line."""
    if isinstance(event, deploy.model.events.EVENTS):
        return deploy.model.narration.tell(event)
    if isinstance(event, authoring.EVENTS):
        return authoring.tell(event)
    if isinstance(event, subscriptions.EVENTS):
        return subscriptions.tell(event)
    if isinstance(event, marks.EVENTS):
        return marks.tell(event)
    if isinstance(event, lifecycle_repair.EVENTS):
        return lifecycle_repair.tell(event)
    match event:
        case lifecycle_deploy.DeploySkipped():
            return f"Deploy skipped. {event.why}"
        case events.Submitted():
            by = f" by {event.agent}" if event.agent else ""
            return f"Submitted{by}: {event.branch or event.commit[:12]}, “{event.title}”."
        case events.CandidatePlanned(landings=ids, verification=plan):
            checks = [check.name for check in plan.checks if check.outcome == "planned"]
            members = f"landing{'s' * (len(ids) > 1)} {listed(ids, 8)}" if ids else "no landing"
            return f"Verifying {members}: tier {plan.tier}, {listed(checks, 5) or 'no checks'}."
        case events.CheckStarted(on_base=True):
            return f"Running {event.check} for comparison."
        case events.CheckStarted():
            return f"Running {event.check}."
        case events.CheckFinished():
            return f"{event.check.name}: {outcome_of(event.check)}. {event.detail}".strip()
        case events.Requeued() | events.CandidateDropped():
            return event.why
        case events.Held() | events.Rejected():
            verb = "Held" if isinstance(event, events.Held) else "Rejected"
            return f"{verb} ({event.reason}). {event.message}"
        case events.Cancelled(superseded_by=int(newer)):
            return f"Superseded by landing {newer}."
        case events.Landed():
            return f"Landed on trunk as {event.merged[:12]}."
        case events.Overridden():
            return f"An operator overrode its checks and guards: {event.reason}"
        case events.TrunkAccepted():
            return f"Trunk may be deployed up to {event.commit[:12]}, by the {event.by}."
        case events.KnownFailuresChanged():
            return f"Known failures of {event.check}: {listed(event.failures) or 'none'}."
        case events.Reverted():
            return f"Reverted on trunk by landing {event.by}."
        case events.Restored():
            return f"Brought back on trunk by landing {event.by}."
        case events.Paused(limit=Problem() as limit):
            return f"{limit.message} {limit.next}"
        case events.LaneOvertaken():
            return f"Someone else moved trunk, to {event.trunk[:12]}."
        case events.LaneStalled() | events.TrunkFailed():
            return f"{event.problem.message} {event.problem.next}"
        case (
            events.VerificationStarted()
            | events.CandidateJudged()
            | events.AdvanceIntended()
            | events.TrunkAdvanced()
            | events.LaneBegan()
        ):
            return None
    return f"{event.type.removeprefix('landing-').replace('-', ' ').capitalize()}."


def outcome_of(check: PlannedCheck) -> str:
    if check.outcome == "skipped":
        return _SKIPPED.get(check.reason or "", "skipped")
    notes = [check.reason] if check.reason else []
    if check.score:
        notes.append(str(check.score))
    if check.total_tests is not None:
        notes.append(f"{len(check.tests)} of {check.total_tests} test files")
    if check.seconds is not None:
        notes.append(f"{check.seconds:.1f} s")
    return f"{check.outcome} ({', '.join(notes)})" if notes else check.outcome
