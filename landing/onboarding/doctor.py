"""`landing doctor`: test now what would otherwise fail at night. It records nothing."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial

from deploy.model.text import listed
from deploy.runtime.setup import own_interpreter
from deploy.runtime.steps import Command
from landing.errors import SetupError
from landing.lane.context import Lane
from landing.lane.errors import EXPECTED, as_lane_error
from landing.onboarding import doctor_git
from landing.onboarding.doctor_checks import CheckExaminer
from landing.onboarding.doctor_deploy import TrialOptions, of_deploy, of_draft, without_red_types
from landing.onboarding.doctor_sandbox import of_sandbox
from landing.onboarding.replay import read_policy
from landing.onboarding.rules import findings
from landing.onboarding.rules.drafting.installs import LOCKS
from landing.onboarding.rules.findings import Finding, problem, sound, warning
from landing.policy.tables import POLICY_FILE, Check, Policy
from landing.reports.status import status_of
from landing.rollout.commands import live_differences

_LEAST_ROOM = 1 << 30


def examine(
    open_lane: Callable[[], Lane],
    only: Sequence[str] = (),
    quick: bool = False,
    tell: Callable[[str], None] = lambda progress: None,
    trial: TrialOptions | None = None,
) -> Iterator[Finding]:
    """Yield each finding as it is made. `only` names the checks to run; by default all do.

    With `trial`, the process is started too, and the working copy's policy is the one examined.
    """
    try:
        lane = open_lane()
    except EXPECTED as error:
        if as_lane_error(error).code in ("not-a-repository", "not-initialised"):
            raise
        yield _from_error("lane", error)
        return
    policy, of_policy = _working_policy(lane) if trial else _policy(lane)
    checks = _named(policy, only) if policy else []
    parts = {
        "manifest": _home,
        "git": doctor_git.examine,
        "store": _store,
        "release": _release,
        "status": _status,
    }
    for subject, part in parts.items():
        yield from _guarded(subject, partial(part, lane))
    yield from of_policy
    if policy is None:
        return
    found = _checks(lane, policy, checks, quick, tell)
    yield from _guarded(
        "check", lambda: without_red_types(lane, found) if trial and trial.write else found
    )
    if trial:
        yield from _guarded("deploy", partial(of_deploy, lane, policy, trial, tell))
    else:
        yield from _guarded("deploy", partial(of_draft, lane, policy))


def _guarded(subject: str, look: Callable[[], Iterable[Finding]]) -> Iterator[Finding]:
    """One broken part must not hide the others."""
    try:
        yield from look()
    except EXPECTED as error:
        yield _from_error(subject, error)


def _from_error(subject: str, error: Exception) -> Finding:
    known = as_lane_error(error)
    return problem(subject, known.code, known.message, known.next)


def _home(lane: Lane) -> Iterator[Finding]:
    home, checkout = lane.manifest.home, lane.manifest.checkout
    if checkout is not None and not (checkout / ".git").exists():
        message = f"The checkout, {checkout}, is gone."
        yield problem(
            "manifest", "checkout-missing", message, "Run `landing init` where it is now."
        )
    if not os.access(home, os.R_OK | os.W_OK | os.X_OK):
        next_step = (
            "Run the lane as the folder's owner, or name its new place with `landing init --home`."
        )
        yield problem("manifest", "home-unusable", f"You cannot write to {home}.", next_step)
    elif (free := shutil.disk_usage(home).free) < _LEAST_ROOM:
        next_step = f"Make room. With the lane stopped, {lane.manifest.cache} is safe to delete."
        yield warning("manifest", "disk-low", f"{home} has only {free >> 20} MiB free.", next_step)
    else:
        yield sound("manifest", f"The lane's home is {home}, with {free >> 30} GiB free.")


def _store(lane: Lane) -> Iterator[Finding]:
    next_step = "Stop the lane, and give a copy of your latest backup to `landing init --store`."
    said = (f"It is damaged: {fault.rstrip('.')}." for fault in lane.store.verify())
    faults = [problem("store", "store-damaged", message, next_step) for message in said]
    yield from faults or [sound("store", "The log is whole.")]


def _release(lane: Lane) -> Iterator[Finding]:
    differences = live_differences(lane)
    if differences:
        yield problem(
            "release",
            "release-altered",
            f"The live release differs from the live commit at {listed(differences, 5)}.",
            "Submit any edit worth keeping, then get a clean release: `landing deploy request`.",
        )
    elif differences is not None:
        yield sound("release", "The live release's files are those of the live commit.")


def _status(lane: Lane) -> Iterator[Finding]:
    for each in status_of(lane).problems:
        yield warning("status", each.code, each.message, each.next)


def _policy(lane: Lane) -> tuple[Policy | None, list[Finding]]:
    """Trunk's policy. While trunk has none that works, the draft is tried in its place."""
    file, branch = lane.manifest.folder / POLICY_FILE, lane.trunk.branch
    try:
        policy = lane.trunk_with_policy()[1]
    except SetupError as error:
        found = [_from_error("policy", error)]
        try:
            return (read_policy(file) if file.is_file() else None), found
        except SetupError as invalid:
            return None, found if error.code == invalid.code else [_from_error("policy", invalid)]
    if lane.manifest.checkout and _differs(lane, policy):
        message = f"{file} differs from the policy on {branch}, which is the one tested here."
        return policy, [warning("policy", "policy-differs", message, "Submit it, or commit it.")]
    return policy, [sound("policy", f"{POLICY_FILE} on {branch} is valid.")]


def _working_policy(lane: Lane) -> tuple[Policy | None, list[Finding]]:
    """A trial comes before the commit, so that what it shows is committed too."""
    file, branch = lane.manifest.folder / POLICY_FILE, lane.trunk.branch
    if not file.is_file():
        return _policy(lane)
    try:
        policy = read_policy(file)
    except EXPECTED as error:
        return None, [_from_error("policy", error)]
    with suppress(SetupError):
        if lane.trunk_with_policy()[1] == policy:
            return _policy(lane)
    found = sound("policy", f"{POLICY_FILE} is valid, and not yet on {branch}.")
    return policy, [found.but(code="policy-differs")]


def _differs(lane: Lane, policy: Policy) -> bool:
    try:
        return read_policy(lane.manifest.folder / POLICY_FILE) != policy
    except EXPECTED:
        return True


def _named(policy: Policy, only: Sequence[str]) -> list[Check]:
    names = [check.name for check in policy.checks]
    for name in (name for name in only if name not in names):
        next_step = f"Name one of these: {listed(names, 20)}."
        raise SetupError("unknown-check", f"The policy has no check named {name!r}.", next_step)
    return [check for check in policy.checks if not only or check.name in only]


def _checks(
    lane: Lane,
    policy: Policy,
    checks: Sequence[Check],
    quick: bool,
    tell: Callable[[str], None],
) -> Iterator[Finding]:
    trunk = lane.trunk.cached()
    files = lane.repository.files(trunk)
    yield from findings.of_policy(policy, files)
    lock = next((name for name in LOCKS if name in files), None)
    if lock and not own_interpreter(policy.setup, policy.python.interpreter):
        message = f"No [[setup]] step installs {lock}, so a change cannot add a package."
        next_step = "Add one whose output is .venv, such as `uv sync --frozen`."
        yield warning("policy", "packages-shared", message, next_step)
    for name, hook in (("notify", policy.notify), ("repair", policy.repair)):
        if hook and hook.command and (program := _absent(hook.command)):
            message = f"The {name} command, {program}, is not on PATH."
            yield warning("policy", "command-missing", message, "Install it, or give its path.")
    yield from _guarded("sandbox", partial(of_sandbox, lane, policy, trunk))
    examiner = CheckExaminer(lane, policy, trunk)
    yield from _guarded("policy", examiner.of_usage)
    yield from () if quick else _guarded("setup", examiner.of_setup)
    for check in checks:
        tell(f"Running {check.name} on trunk...")
        yield from _guarded(f"check {check.name}", partial(examiner.of, check, quick))


def _absent(command: Command) -> str | None:
    """A program named without a path that cannot be found. A line for sh is not examined."""
    if isinstance(command, str) or "/" in command[0] or command[0] == "python":
        return None
    return None if shutil.which(command[0]) else command[0]
