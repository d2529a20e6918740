"""Which of the agent's captured edits stay in its workspace."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from deploy.model.problems import Problem
from deploy.model.text import listed
from eventstore import Frozen
from landing.model.events import NEEDS_APPROVAL
from landing.model.landing import Landing

Fate = Literal["waiting", "landed", "failed", "barred"]
"""What has failed may be half of a change, which the next capture completes. What is barred stays
out whatever follows."""
Verdict = Literal["keep", "drop", "redo"]
"""To redo a capture is to submit its own change again, without what it was made on top of."""


class Layout(Frozen):
    """A deployed commit, with captures on top of it."""

    base: str
    captures: tuple[str, ...] = ()
    commit: str
    """It has all of them, in its files and in its history."""

    @classmethod
    def of(cls, base: str) -> "Layout":
        return cls(base=base, commit=base)


class Capture(Frozen):
    commit: str
    landing: int
    on: Layout
    """What the workspace held. The difference from that is the capture's own change."""
    restarts: bool
    """Whether that changes code."""
    out: bool = False
    """It is not to be laid into a workspace again. If it lands, a deploy brings it."""


def fate_of(landing: Landing, is_deployed: bool) -> Fate:
    """`is_deployed`: the workspace has all of trunk, and so whatever made this no change."""
    if landing.on_trunk or (landing.reason == "no-change" and not is_deployed):
        return "landed"
    if landing.reason in (*NEEDS_APPROVAL, "by-operator"):
        return "barred"
    if landing.waiting:
        return "waiting"
    return "failed" if landing.state == "rejected" or landing.superseded_by else "barred"


def review(captures: Sequence[Capture], fates: Mapping[str, Fate]) -> Iterator[Verdict]:
    """A verdict on each, oldest first. No edit is dropped for the fault of an earlier one."""
    kept: set[str] = set()
    for capture in captures:
        fate = fates[capture.commit]
        successors = (each for each in captures if each.on.captures[-1:] == (capture.commit,))
        is_completed = any(fates[each.commit] in ("waiting", "landed") for each in successors)
        if fate in ("waiting", "failed") and not kept.issuperset(capture.on.captures):
            yield "redo"
        elif fate in ("waiting", "landed") or (fate == "failed" and is_completed):
            kept.add(capture.commit)
            yield "keep"
        else:
            yield "drop"


def title_of(paths: Sequence[str]) -> str:
    return f"Edit {listed(paths)}"[:200]


def left_out(withheld: Mapping[str, str]) -> str:
    return f"Not captured: {listed([f'{path} ({why})' for path, why in withheld.items()], 5)}."


def problems(withheld: Mapping[str, str], trouble: str | None) -> Iterator[Problem]:
    if withheld:
        yield Problem(
            code="not-captured",
            message=f"{left_out(withheld)} That is live, but neither checked nor on trunk.",
            next="Remove the cause, or name the path in `shared`. A restart sets it aside.",
        )
    if trouble:
        yield Problem(
            code="workspace-failed",
            message=f"The workspace cannot be captured or brought up to date. {trouble}",
            next="Remove the cause, and the lane goes on by itself. `landing deploy request` "
            "makes a new workspace, and sets aside what is not captured.",
        )
