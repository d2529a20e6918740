"""Finding the culprit in a failed batch, and deciding whether it is to blame."""

from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from typing import Literal

from landing.model.jobs import Result

Blame = Literal["check-failed", "trunk-red", "no-verdict"]


def suspects(failed_tests: Collection[str], reach: Mapping[int, Collection[str]]) -> list[int]:
    """The members that are alone in reaching some failed test."""
    reachers = ([each for each, tests in reach.items() if test in tests] for test in failed_tests)
    alone = {members[0] for members in reachers if len(members) == 1}
    return [member for member in reach if member in alone]


def suspects_first(members: Sequence[int], suspected: Sequence[int]) -> list[tuple[int, ...]]:
    rest = tuple(member for member in members if member not in suspected)
    return [*((suspect,) for suspect in suspected), *([rest] if rest else [])]


def split(members: Sequence[int], slots: int) -> list[tuple[int, ...]]:
    """Cut a failed batch into consecutive parts. The last needs no slot: it is known to fail."""
    parts = min(len(members), slots + 1)
    cuts = [len(members) * part // parts for part in range(parts + 1)]
    return [tuple(members[start:end]) for start, end in pairwise(cuts)]


def blame(candidate: Result, base: Result) -> Blame:
    """Judge a lone landing, from the result that did not pass and its base's."""
    if "unavailable" in (candidate.outcome, base.outcome) or base.outcome == "broken":
        return "no-verdict"
    if base.outcome == "empty":
        return "check-failed" if candidate.outcome != "empty" else "no-verdict"
    if base.outcome == "pass":
        return "check-failed"
    return "check-failed" if beyond(candidate, base) else "trunk-red"


def beyond(result: Result, earlier: Result) -> Result | None:
    """What of a result an earlier commit's does not explain. None if it explains all of it."""
    if earlier.outcome != "fail":
        return result
    # A file that fails as a whole, as when it cannot be collected, covers its tests.
    red = {failure.id for failure in earlier.failures}
    new = tuple(each for each in result.failures if each.id not in red and each.test not in red)
    if not (red and new):
        return None
    return result.but(failures=new, excerpt=new[0].message, detail=f"{len(new)} more failed.")


def fails_like(result: Result, failed: Result) -> bool:
    """Whether a run fails in one of the same tests or, where that cannot be told, at all."""
    ours, theirs = ({each.id for each in one.failures} for one in (result, failed))
    if result.outcome == "fail" and ours and theirs:
        return not ours.isdisjoint(theirs | {each.test for each in failed.failures})
    return result.outcome != "pass"
