"""What one start of the process shows about the policy."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from affected_tests.paths import ancestors, name_of
from deploy.model.events import Fault
from deploy.model.spec import DeploySettings, is_under
from deploy.model.text import clipped, listed
from landing.onboarding.rules.amending import Amendment
from landing.onboarding.rules.drafting.state import is_generated
from landing.onboarding.rules.drafting.usage import is_code
from landing.onboarding.rules.findings import Finding, never_read, of_class, problem, sound, warning
from landing.policy.tables import Policy

_CURES = {
    "build-failed": "Correct `build` under [deploy], or the [[setup]] step.",
    "crashed": "Correct `command`: it must stay in the foreground, and has no terminal. "
    "An ignored file that it needs, such as its settings, goes in `shared`.",
    "not-ready": "Correct `ready`, or raise `start_timeout`.",
    "already-serving": "Stop the copy of the agent that is running.",
}


@dataclass(frozen=True)
class Trial:
    """Paths start at the release's root, and those of folders end with a slash."""

    log: str
    fault: Fault | None = None
    seconds: float = 0
    """Until it was ready."""
    built: Collection[str] = ()
    """What the release held before the start."""
    written: Sequence[str] = ()
    read_first: Collection[str] | None = None
    """While it started. None if that is not known."""
    read_later: Collection[str] | None = None
    answers_at: str | None = None
    """A URL for `ready`, if there is none."""
    killed: bool = False


def conclusions(
    trial: Trial, policy: Policy, files: Sequence[str]
) -> Iterator[tuple[Finding, Amendment | None]]:
    """Each finding, with the change to the policy that would mend it."""
    assert policy.deploy
    yield _of_start(trial, policy.deploy)
    if trial.built:
        yield from _of_writes(trial, policy, policy.deploy, files)
    if trial.fault is None:
        yield from _of_reads(trial, policy, policy.deploy, files)
    if trial.killed and trial.fault is None:
        message = f"It outlasted TERM by {policy.deploy.stop_timeout:g} s, and was killed."
        next_step = "Have it end on TERM, or raise `stop_timeout`."
        yield warning("deploy", "stop-needs-kill", message, next_step), None


def _of_start(trial: Trial, settings: DeploySettings) -> tuple[Finding, Amendment | None]:
    if fault := trial.fault:
        last_words = clipped(fault.output.strip().rpartition("\n")[2].strip(), 300)
        cure = _CURES.get(fault.reason, "Remove the cause, and try again.")
        cure += " The trial does not run `migrate`." * bool(settings.migrate)
        found = problem("deploy", fault.reason, f"{fault.detail} {last_words}".strip(), cure)
        return found.but(log=trial.log), None
    if settings.ready:
        message = f"It starts, and `ready` answers after {trial.seconds:.1f} s."
        return sound("deploy", message).but(log=trial.log), None
    message = "It starts and stays up. With no `ready`, a release that hangs counts as running."
    url = trial.answers_at
    next_step = (
        f'Add `ready = {{ http = "{url}" }}` to [deploy]: it answers there.'
        if url
        else "Add `ready` to [deploy]: a URL that it serves, or a command that asks it."
    )
    found = warning("deploy", "ready-missing", message, next_step).but(log=trial.log)
    return found, Amendment(ready=url) if url else None


def _of_writes(
    trial: Trial, policy: Policy, settings: DeploySettings, files: Sequence[str]
) -> Iterator[tuple[Finding, Amendment | None]]:
    written = [
        path
        for path in trial.written
        if not is_generated(name_of(_outermost_new(path, trial.built).rstrip("/")))
        if not any(is_under(path, root) for root in settings.shared)
    ]
    plain = [path for path in written if path[-1] != "/"]
    hot, tracked = set(of_class(policy, plain, "hot")), set(files)
    edits = [p for p in plain if p in hot or (p in tracked and (settings.workspace or is_code(p)))]
    # A new folder is shared whole, unless it is there for a new skill or prompt.
    others = (p for p in written if not any(is_under(edit, p) for edit in edits))
    state = sorted({_outermost_new(path, trial.built) for path in others})
    if edits and not settings.workspace:
        message = f"It edits its own files, which a release does not keep: {listed(edits, 5)}."
        next_step = "Add `workspace = true` to [deploy], and such edits become landings."
        yield warning("deploy", "edits-itself", message, next_step), Amendment(workspace=True)
    if state:
        message = f"It wrote {listed(state, 20)}, which the next release would not have."
        found = warning("deploy", "state-not-shared", message, "Add that to `shared` in [deploy].")
        yield found, Amendment(shared=[path for path in state if "*" not in path])
    elif not edits and trial.fault is None:
        yield sound("deploy", "In its release, it wrote nothing outside `shared`."), None


def _outermost_new(path: str, built: Collection[str]) -> str:
    folders = (f"{up}/" for up in reversed(ancestors(path.rstrip("/"))) if up)
    return next((folder for folder in folders if folder not in built), path)


def _of_reads(
    trial: Trial, policy: Policy, settings: DeploySettings, files: Sequence[str]
) -> Iterator[tuple[Finding, Amendment | None]]:
    first, later = trial.read_first, trial.read_later
    if first is None or later is None:
        message = "Which files it read could not be seen."
        next_step = "Raise the limits under `fs.inotify`, and try again."
        yield warning("deploy", "reads-unknown", message, next_step), None
        return
    hot = [] if settings.reload else of_class(policy, files, "hot")
    unread = never_read(policy, files)
    once = [path for path in (*hot, *unread) if path in first and path not in later]
    again = [path for path in unread if path in later]
    if once:
        message = (
            f"It read {listed(once, 20)} only at start, "
            "so a change there would be called running before it is."
        )
        next_step = (
            "Make that core, or add a `reload` hook. If it is read again for each message, "
            "send one while the doctor watches, with more time from --watch."
        )
        yield warning("deploy", "read-at-start", message, next_step), Amendment(core=once)
    if again:
        message = f"It reads {listed(again, 20)}, which the policy says that it never does."
        next_step = "Take that out of `docs` and `inert`."
        yield warning("deploy", "misclassed", message, next_step), Amendment(core=again)
    if not once and not again:
        count = sum(path in later for path in hot)
        afresh = f" It read {count} of the {len(hot)} hot files later." * bool(hot)
        yield sound("deploy", f"It read no hot or docs file only at start.{afresh}"), None
