"""A landing's later states, derived from what deploys record."""

from collections.abc import Iterable, Sequence

from deploy.model import events as deploys
from deploy.model.text import listed
from eventstore import Event, Recorded
from landing.model.events import FailureReport
from landing.model.landing import DeployPlan, Landing
from landing.model.wording import capture_again

_EXCERPT = 1500


class DeploySkipped(Event):
    type = "deploy-skipped"
    why: str
    commit: str
    release: str | None


class DeployWaived(Event):
    """The policy lost its `[deploy]` table while the landing waited."""

    type = "deploy-waived"


EVENTS = (DeploySkipped, DeployWaived)


def skipped(landing: Landing, skip: deploys.SkipFinished) -> DeploySkipped:
    own = {each.path for each in landing.paths}
    if landing.rollback:
        why = "The live release never held what it undoes, or no longer does."
    elif skip.release is None:
        why = "No path needs a restart. There is no release yet, so it is live on trunk."
    elif all(each.kind == "hot" for each in landing.paths):
        why = "Only hot files changed; they are live."
    else:
        why = "No path needs a restart; the files are in the live release."
    if left := tuple(path for path in skip.shared if path in own):
        why += f" But {listed(left)} is shared state, and was left as the process has it."
    if aside := tuple(path for path in skip.kept_aside if path in own):
        why += f" An uncommitted {listed(aside)} was kept aside in {skip.aside}."
    return DeploySkipped(why=why, commit=skip.target, release=skip.release)


def concerns(recorded: Recorded) -> Iterable[int]:
    """The landings that an event on a deploy stream concerns."""
    match event := recorded.event:
        case (
            deploys.RestartPlanned()
            | deploys.RestartSuperseded()
            | deploys.ProbationBegun()
            | deploys.WentLive()
            | deploys.TrialPassed()
            | deploys.RetreatBegun()
            | deploys.LandingsGone()
        ):
            return event.landings
        case deploys.RestartFailed():
            return (*event.blamed, *event.spared)
        case deploys.Blamed():
            return event.blamed
    return ()


def evolve(landing: Landing, recorded: Recorded) -> Landing:
    """Each step starts from a named state, since a landing can be reverted in mid-deploy."""
    wait = f"Run `landing wait {landing.id}` to learn how it ends."
    look = f"{wait} `landing status` shows what it waits for."
    match recorded.event, landing.state:
        case DeploySkipped() as event, "landed":
            running = landing.becomes("running", "deploy-skipped", event.why)
            return running.but(deploy=DeployPlan(action="skip"))
        case deploys.TrialPassed(), "landed":
            running = landing.becomes(
                "running", "deploy-skipped", "It is live, and passed a trial."
            )
            return running.but(deploy=DeployPlan(action="skip"))
        case DeployWaived(), "landed":
            return landing.becomes("landed", None, "It is on trunk.").but(deploys=False)
        case deploys.RestartPlanned() as event, "landed":
            why = _why_it_restarts(landing, event.because)
            message = f"It is on trunk, and waits for a supervisor to restart the process, {why}."
            plan = DeployPlan(action="restart", because=event.because)
            return landing.becomes("awaiting-restart", None, message, wait).but(deploy=plan)
        case deploys.RestartSuperseded(), "awaiting-restart":
            return _waiting(landing, "It is on trunk, and not yet running.", wait)
        # A revert that lands during the build does not keep it out of this release.
        case deploys.ProbationBegun() as event, "awaiting-restart" | "rolled-back" if (
            landing.deploy
        ):
            message = f"Release {event.release} serves it, and is being watched."
            plan = landing.deploy.but(release=event.release)
            return landing.becomes("probation", None, message, wait).but(deploy=plan)
        case deploys.WentLive() as event, "probation":
            return landing.becomes("running", "released", f"It runs in release {event.release}.")
        case deploys.RestartFailed() as event, "awaiting-restart" | "probation" | "running":
            if landing.id in event.blamed:
                return _rolled_back(landing, event.fault)
            verdict = (
                "and the cause is being sought" if event.suspected else "but not because of it"
            )
            return _waiting(
                landing, f"It is on trunk. Deploy {event.deploy} failed, {verdict}.", look
            )
        case deploys.RetreatBegun() as event, "running":
            why = (
                "by an operator's undo"
                if event.verdict
                else "while the cause of a failure is sought"
            )
            return _waiting(
                landing, f"It is on trunk, and was taken out of the process {why}.", look
            )
        case deploys.RestartFailed() | deploys.RetreatBegun(), "rolled-back":
            return landing.but(displaced=False)  # What comes back is from before it.
        case deploys.Blamed() as event, _ if landing.on_trunk or landing.in_process:
            return _rolled_back(landing, event.fault)
        case deploys.LandingsGone(), "running":
            message = "It is gone: trunk was reset or rewritten, and no longer holds it."
            again = f"If that was a mistake, run `landing retry {landing.id}`."
            return landing.becomes("rolled-back", "gone", message, again)
    return landing


def _why_it_restarts(landing: Landing, because: Sequence[str]) -> str:
    own = {each.path for each in landing.paths}
    if forcing := [path for path in because if path in own]:
        return f"because of {listed(forcing)}"
    return "which other changes need" if because else "which was asked for"


def _waiting(landing: Landing, message: str, next: str) -> Landing:
    return landing.becomes("landed", None, message, next).but(deploy=None)


def _rolled_back(landing: Landing, fault: deploys.Fault) -> Landing:
    next_step = "Commit a fix on the same branch and submit it: that brings the whole change back."
    if landing.proposal and not landing.branch:
        next_step = "Propose the whole change again, corrected."
    if landing.captured and not landing.branch:
        next_step = capture_again(landing)
    if landing.reverts and not landing.branch:
        next_step = "Revert what depends on that change first, or submit a fix."
    read = "" if fault.reason == "by-operator" else f"Read `landing logs {landing.id}`. "
    next = read + next_step
    excerpt = fault.output if len(fault.output) <= _EXCERPT else f"…{fault.output[-_EXCERPT:]}"
    rolled_back = landing.becomes("rolled-back", fault.reason, fault.detail, next)
    return rolled_back.but(failure=FailureReport(excerpt=excerpt))
