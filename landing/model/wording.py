"""What a landing is told, where more than the queue has to say it."""

from collections.abc import Sequence

from deploy.model.text import listed
from landing.model.events import FailureReport, Rejected
from landing.model.landing import Landing

RESUBMIT = "commit, and submit the branch again."


def for_its_author(rejected: Rejected, landing: Landing) -> str | None:
    """Whoever made a proposal or a capture has no branch to commit on."""
    if landing.branch or rejected.reason in ("no-change", "by-operator"):
        return rejected.next
    if landing.captured:
        return capture_again(landing)
    if landing.proposal:
        return "Propose the whole change again, corrected, with the digests of trunk's files."
    return rejected.next


def capture_again(landing: Landing) -> str:
    return (
        f"It is undone in the workspace. `git checkout {landing.commit[:12]} -- PATH` brings "
        "a file back there: correct it, and it is captured again."
    )


def conflict(paths: Sequence[str]) -> Rejected:
    return Rejected(
        reason="conflict",
        message=f"It conflicts with trunk in {listed(paths)}."
        if paths
        else "It shares no history with trunk.",
        next=f"Merge trunk into the branch, resolve the conflict, {RESUBMIT}",
        failure=FailureReport(files=tuple(paths[:10])),
    )


def no_change() -> Rejected:
    return Rejected(
        reason="no-change",
        message="Merging it changes nothing on trunk.",
        next="Commit the change that you meant, and submit that.",
    )
