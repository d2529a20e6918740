"""`landing doctor --deploy`: try the working copy's [deploy] table, and mend it if asked."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from landing.errors import SetupError
from landing.lane.context import Lane
from landing.onboarding.rules.amending import amended
from landing.onboarding.rules.drafting.sections import comment_out, put_in_force
from landing.onboarding.rules.findings import Finding, problem, sound, warning
from landing.onboarding.rules.trial import conclusions
from landing.policy.tables import POLICY_FILE, Policy, parse_policy
from landing.rollout.rules.effects import release_spec


@dataclass(frozen=True)
class TrialOptions:
    seconds: float
    """How long the process is watched once it has started."""
    write: bool


def of_draft(lane: Lane, policy: Policy) -> Iterator[Finding]:
    if policy.deploy is None and put_in_force(text := _text(lane), "[deploy]") != text:
        message = "[deploy] is commented out, so changes land and nothing is restarted."
        next_step = "Run `landing doctor --deploy --write`. For a plain merge queue, delete it."
        yield warning("deploy", "deploy-drafted", message, next_step)


def without_red_types(lane: Lane, found: Iterable[Finding]) -> Iterator[Finding]:
    """Take a type check that fails on trunk out of a first draft: it would hold every landing.

    Tests stay, as does the only check, and whatever the owner has committed.
    """
    is_draft = lane.repository.read(lane.trunk.cached(), POLICY_FILE) is None
    for each in found:
        name = each.subject.removeprefix("check ")
        if is_draft and each.code == "trunk-red" and name.rpartition("-")[2] == "types":
            text = comment_out(before := _text(lane), name, "it fails on trunk")
            if text != before and parse_policy(text.encode()).checks:
                _write(lane, text)
                done = f"It is now commented out in {POLICY_FILE}. Put it back once it passes."
                each = each.but(outcome="warning", next=done)
        yield each


def of_deploy(
    lane: Lane, policy: Policy, options: TrialOptions, tell: Callable[[str], None]
) -> Iterator[Finding]:
    from landing.onboarding.trial import try_out

    before = text = _text(lane)
    if policy.deploy is None:
        policy = parse_policy((text := put_in_force(text, "[deploy]")).encode())
    spec = release_spec(policy)
    if spec is None or not spec.settings.command:
        next_step = f"Say what starts the process: `command` under [deploy] in {POLICY_FILE}."
        yield problem("deploy", "no-command", "There is no command to try.", next_step)
        return
    trunk = lane.trunk.cached()
    files = lane.repository.files(trunk)
    trial = try_out(lane, trunk, spec, options.seconds, tell)
    found = list(conclusions(trial, policy, files))
    # What it wrote before it failed is kept too, if the table is in force already.
    if trial.fault is None or text == before:
        text = amended(text, (amendment for _, amendment in found if amendment), files)
    else:
        text = before
    is_written = options.write and text != before
    if is_written:
        _write(lane, text)
    for finding, amendment in found:
        yield finding.but(next=f"Done in {POLICY_FILE}.") if amendment and is_written else finding
    if is_written:
        yield sound("policy", f"{POLICY_FILE} now has what the trial showed.").but(
            code="policy-written"
        )
    elif text != before:
        message = f"{POLICY_FILE} lacks what the trial showed."
        yield warning("policy", "deploy-drafted", message, "Run `landing doctor --deploy --write`.")


def _text(lane: Lane) -> str:
    file = lane.manifest.folder / POLICY_FILE
    if file.is_file():
        return file.read_text("utf-8-sig", "replace")
    return (lane.repository.read(lane.trunk.cached(), POLICY_FILE) or b"").decode("utf-8-sig")


def _write(lane: Lane, text: str) -> None:
    parse_policy(text.encode())  # One that the lane would refuse is never written.
    if lane.manifest.checkout is None:
        message = f"This repository is bare, so there is no {POLICY_FILE} to write."
        raise SetupError("checkout-missing", message, "Leave out --write, and edit it in a clone.")
    file = lane.manifest.checkout / POLICY_FILE
    is_windows = file.is_file() and b"\r\n" in file.read_bytes()
    file.write_text(text, "utf-8", newline="\r\n" if is_windows else "\n")
