"""What a landing is told when it is held or rejected."""

from collections.abc import Sequence
from datetime import datetime

from landing.model.events import FailureReport, Held, Rejected
from landing.model.jobs import Result
from landing.model.landing import Landing
from landing.queue.rules.culprit import Blame
from landing.queue.rules.order import MOST_REFUSALS, retry_time

_RESUBMIT = "commit, and submit the branch again."


def listed(items: Sequence[object], most: int = 3) -> str:
    """Name the first few, and count the rest."""
    named = ", ".join(clipped(str(item), 160) for item in items[:most])
    return named if len(items) <= most else f"{named} and {len(items) - most} more"


def clipped(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def for_its_author(cure: str, landing: Landing) -> str:
    """Whoever made a proposal has no branch to commit on."""
    if landing.proposal is None or landing.branch is not None or not cure.endswith(_RESUBMIT):
        return cure
    return "Propose the whole change again, corrected, with the digests of trunk's files."


def conflict(paths: Sequence[str]) -> Rejected:
    return Rejected(
        reason="conflict",
        message=f"It conflicts with trunk in {listed(paths)}."
        if paths
        else "It shares no history with trunk.",
        next=f"Merge trunk into the branch, resolve the conflict, {_RESUBMIT}",
        failure=FailureReport(files=tuple(paths[:10])),
    )


def no_change() -> Rejected:
    return Rejected(
        reason="no-change",
        message="Merging it changes nothing on trunk.",
        next="Commit the change that you meant, and submit that.",
    )


def commit_gone() -> Rejected:
    return Rejected(
        reason="no-change",
        message="Its commit is no longer in the repository.",
        next="Fetch the commit, or make the change again, and submit that.",
    )


def waits_for(first: Landing, named: bool, trunk: str) -> Held:
    link = "It goes after" if named else "It contains the commit of"
    way_out = "without --after" if named else "rebased to leave that commit out"
    fate = f"{first.state} ({first.reason})"
    return Held(
        reason="dependency",
        message=f"{link} landing {first.id}, which is {fate}.",
        next=f"It goes on if that commit lands. Or cancel it, and submit it {way_out}.",
        trunk=trunk,
    )


def checkout_dirty(landing: Landing, cause: str, trunk: str, now: datetime) -> Held:
    return Held(
        reason="checkout-dirty",
        message=f"It passed, but trunk's checkout cannot follow: {cause}",
        next="Commit, stash or move what is in the way. It then lands by itself.",
        trunk=trunk,
        merged=landing.trial,
        retry_at=retry_time(landing, now),
    )


def trunk_refused(landing: Landing, words: str, trunk: str, now: datetime) -> Held:
    gives_up = landing.holds + 1 >= MOST_REFUSALS
    then = "It is no longer tried by itself" if gives_up else "It is tried again after a while"
    return Held(
        reason="trunk-refused",
        message=f"It passed, but trunk would not move: {clipped(words, 600)}",
        next=f"{then}. Remove the cause, and run `landing retry {landing.id}`.",
        trunk=trunk,
        retry_at=None if gives_up else retry_time(landing, now),
    )


def report(check: str, result: Result, implicated: Sequence[str]) -> FailureReport:
    shown = [
        failure.but(id=clipped(failure.id, 160), message=clipped(failure.message, 120))
        for failure in result.failures[:3]
    ]
    where = [failure.file for failure in shown if failure.file]
    return FailureReport(
        check=check,
        failures=tuple(shown),
        more_failures=len(result.failures) - len(shown),
        excerpt=result.excerpt if len(result.excerpt) <= 500 else f"…{result.excerpt[-499:]}",
        files=tuple(dict.fromkeys([*implicated[:4], *where])),
        reproduce=result.reproduce or None,
        retry_can_help=result.outcome != "fail",
    )


def blamed(
    landing: Landing, blame: Blame, result: Result, failure: FailureReport, base: str, now: datetime
) -> Held | Rejected:
    names = [each.id for each in result.failures]
    what = f"{listed(names, 2)}." if names else clipped(result.detail, 300)
    logs = f"`landing logs {landing.id}`"
    if blame == "check-failed":
        partner = failure.together_with
        company = f" It passes alone, and fails together with landing {partner}." if partner else ""
        start = "Merge trunk into the branch, fix" if partner else "Fix"
        return Rejected(
            reason="check-failed",
            message=f"The check {failure.check} failed: {what}{company}",
            next=f"{start} what {logs} shows, {_RESUBMIT}",
            failure=failure,
        )
    if blame == "trunk-red":
        message = f"The check {failure.check} fails on trunk too: {what}"
        cure = "Submit a repair of trunk. This landing is then tried again by itself."
    else:
        message = f"The check {failure.check} gave no verdict: {clipped(result.detail, 300)}"
        cure = f"Mend what {logs} shows. It is tried again by itself, or by `landing retry`."
    return Held(
        reason=blame,
        message=message,
        next=cure,
        trunk=base,
        retry_at=retry_time(landing, now),
        failure=failure.but(retry_can_help=True),
    )
