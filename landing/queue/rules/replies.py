"""What a landing is told when it is held or rejected, and what a precheck answers."""

from collections.abc import Sequence
from datetime import datetime

from deploy.model.problems import Problem
from deploy.model.text import clipped, listed
from landing.model.events import FailureReport, Held, Rejected
from landing.model.jobs import Result
from landing.model.landing import Landing
from landing.model.prechecks import CheckView
from landing.model.scores import Score
from landing.model.wording import RESUBMIT
from landing.queue.rules import order
from landing.queue.rules.culprit import Blame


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
        waits_for=(first.id, first.state, first.reason),
    )


def checkout_dirty(landing: Landing, cause: str, trunk: str, now: datetime) -> Held:
    return Held(
        reason="checkout-dirty",
        message=f"It passed, but trunk's checkout cannot follow: {cause}",
        next="Commit, stash or move what is in the way. It then lands by itself.",
        trunk=trunk,
        merged=landing.trial,
        retry_at=order.retry_time(landing, now),
    )


def trunk_refused(landing: Landing, words: str, trunk: str, now: datetime) -> Held:
    gives_up = landing.holds + 1 >= order.MOST_REFUSALS
    then = "It is no longer tried by itself" if gives_up else "It is tried again after a while"
    return Held(
        reason="trunk-refused",
        message=f"It passed, but trunk would not move: {clipped(words, 600)}",
        next=f"{then}. Remove the cause, and run `landing retry {landing.id}`.",
        trunk=trunk,
        retry_at=None if gives_up else order.retry_time(landing, now),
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
    what = _what_failed(result)
    logs = f"`landing logs {landing.id}`"
    if result.score:
        return _scored_low(landing, result.score, what, failure, base)
    if blame == "check-failed":
        partner = failure.together_with
        company = f" It passes alone, and fails together with landing {partner}." if partner else ""
        start = "Merge trunk into the branch, fix" if partner else "Fix"
        return Rejected(
            reason="check-failed",
            message=f"The check {failure.check} failed: {what}{company}",
            next=f"{start} what {logs} shows, {RESUBMIT}",
            failure=failure,
        )
    if blame == "trunk-red":
        message = f"The check {failure.check} fails on trunk too: {what}"
        culprit = failure.broken_by
        message += f" It has failed since landing {culprit}." if culprit else ""
        undo = f", or run `landing revert {culprit}`" if culprit else ""
        next_step = f"Submit a repair of trunk{undo}. This landing is then tried again by itself."
    else:
        message = f"The check {failure.check} gave no verdict: {clipped(result.detail, 300)}"
        next_step = f"Mend what {logs} shows. It is tried again by itself, or by `landing retry`."
    return Held(
        reason=blame,
        message=message,
        next=next_step,
        trunk=base,
        retry_at=order.retry_time(landing, now),
        failure=failure.but(retry_can_help=True),
    )


def _scored_low(
    landing: Landing, score: Score, what: str, failure: FailureReport, base: str
) -> Held | Rejected:
    accept = f"an operator can accept the lower score with `landing accept {landing.id}`."
    if score.verdict == "trunk-low":  # No timer tries it again, since every run costs money.
        return Held(
            reason="trunk-red",
            message=f"The check {failure.check} is too low on trunk too. {what}",
            next=f"Submit a change that brings trunk's score back, or {accept} "
            f"If the cause has passed, run `landing retry {landing.id}`.",
            trunk=base,
            failure=failure.but(retry_can_help=True),
        )
    way_on = f" If the loss is meant, {accept}" if score.verdict == "drop" else ""
    return Rejected(
        reason="check-failed",
        message=f"The check {failure.check} failed. {what}",
        next=f"Make it score better, {RESUBMIT}{way_on}",
        failure=failure,
    )


def errored(landing: Landing, cause: str, trunk: str, now: datetime) -> Held:
    return Held(
        reason="no-verdict",
        message=f"The lane met an error in its work on it: {clipped(cause, 600)}",
        next=f"Read `landing logs {landing.id}`. It is tried again by itself.",
        trunk=trunk,
        retry_at=order.retry_time(landing, now),
    )


def cause(check: str, result: Result) -> str:
    how = "failed" if result.outcome == "fail" else "gave no verdict"
    return f"The check {check} {how}: {_what_failed(result)}"


def outside_failed(commits: Sequence[str], cause: str, advice: str) -> Problem:
    named = listed([commit[:12] for commit in commits], 5)
    return Problem(
        code="outside-commit-failed",
        message=f"Trunk is not deployed, as it holds {named} from outside the lane. {cause}",
        next=f"{advice} Put a fix on trunk, or run `landing deploy request` anyway.".strip(),
    )


def precheck_passed(commit: str, trunk: str) -> CheckView:
    return CheckView(
        verdict="pass",
        message=f"Its merge with trunk, at {trunk[:12]}, passes all that a landing would run.",
        next="Submit it as it is. Unless trunk moves first, these checks do not run again.",
        commit=commit,
    )


def precheck_failed(commit: str, check: str, result: Result) -> CheckView:
    return CheckView(
        verdict="fail" if result.outcome == "fail" else "none",
        message=cause(check, result),
        next="Mend that, and check again. Whether trunk fails too has not been tried.",
        commit=commit,
    )


def precheck_unfinished(commit: str, goes_on: bool) -> CheckView:
    way_on = "They go on, so ask again" if goes_on else "They were ended, so ask with more time"
    message = "The time ran out before the checks had finished."
    return CheckView(verdict="none", message=message, next=f"{way_on}.", commit=commit)


def _what_failed(result: Result) -> str:
    names = [each.id for each in result.failures]
    if result.score:
        return f"{result.detail} Worse than on trunk: {listed(names)}." if names else result.detail
    return f"{listed(names, 2)}." if names else clipped(result.detail, 300)
