"""Runs of the whole suite on trunk, and the failures that selection let through."""

from datetime import datetime, timedelta
from typing import Literal

from deploy.model.problems import Problem
from eventstore import Event, Frozen, Projection, Reader, Recorded
from landing.model import events

AUDIT_STREAM = "audit"
_KEY = "audits"
_MOST_SHOWN = 5


class Escaped(Event):
    """A landing broke a test file, and landed all the same."""

    type = "escape-found"
    check: str
    test: str
    landing: int
    commit: str
    paths: tuple[str, ...]
    """What the landing changed. From now on, a change to any of these selects the test file."""


class AuditedCheck(Frozen):
    name: str
    outcome: Literal["pass", "fail", "no-verdict"]
    tests: int
    recorded: int = 0
    """How many of the test files now have fresh evidence."""
    failing: tuple[str, ...] = ()
    """Test files."""
    tolerated: bool = False
    """The check lets these failures pass, so only one that a landing caused is a problem."""
    detail: str = ""
    log: str
    """Relative to the lane's folder of logs."""


class Audited(Event):
    type = "trunk-audited"
    commit: str
    checks: tuple[AuditedCheck, ...]
    setup: str = ""
    """What was wrong with the cached set-up, if anything."""
    tests_only: bool = False
    """It ran because trunk had moved, and left the set-up to the next timed audit."""


class AuditView(Frozen):
    commit: str
    checks: tuple[AuditedCheck, ...]
    setup: str = ""
    escapes: tuple[Escaped, ...]
    """Those that this audit found."""


class Audits(Frozen):
    since: datetime | None = None
    """When the last full audit ended or, before the first, when the lane was made."""
    latest: Audited | None = None
    passed_at: dict[str, str] = {}
    """For each check, the last commit on which all of its tests passed."""
    unmended: tuple[Escaped, ...] = ()
    known_escapes: dict[str, dict[str, tuple[str, ...]]] = {}
    """For each check and test file, the paths whose change once broke it unnoticed."""

    @property
    def failed(self) -> list[AuditedCheck]:
        return (
            [each for each in self.latest.checks if each.outcome != "pass"] if self.latest else []
        )

    def is_overdue(self, cadence: float, now: datetime) -> bool:
        return self.since is not None and (now - self.since) / timedelta(seconds=1) >= cadence

    def has_moved(self, trunk: str, began: str | None) -> bool:
        """Since the last audit or, before the first, since the lane `began`."""
        return trunk != (self.latest.commit if self.latest else began or trunk)

    def knows(self, check: str, test: str) -> bool:
        return any((each.check, each.test) == (check, test) for each in self.unmended)


def _evolve(audits: Audits | None, recorded: Recorded) -> Audits:
    audits = audits or Audits(since=recorded.at)
    match event := recorded.event:
        case Escaped():
            known = audits.known_escapes.get(event.check, {})
            paths = tuple(sorted({*known.get(event.test, ()), *event.paths}))
            known_escapes = audits.known_escapes | {event.check: known | {event.test: paths}}
            return audits.but(unmended=(*audits.unmended, event), known_escapes=known_escapes)
        case Audited():
            passed = {each.name: event.commit for each in event.checks if each.outcome == "pass"}
            return audits.but(
                since=audits.since if event.tests_only else recorded.at,
                latest=event,
                passed_at=audits.passed_at | passed,
                unmended=tuple(each for each in audits.unmended if _may_still_fail(each, event)),
            )
    return audits


def _may_still_fail(escape: Escaped, audit: Audited) -> bool:
    return any(
        escape.test in check.failing or (check.outcome != "pass" and not check.failing)
        for check in audit.checks
        if check.name == escape.check
    )


def _keys(recorded: Recorded) -> list[str]:
    return [_KEY] * isinstance(recorded.event, Escaped | Audited | events.LaneInitialised)


EVENTS = (Escaped, Audited)
AUDITS = Projection("audits", Audits, _keys, _evolve, version=4)


def audits_of(reader: Reader) -> Audits:
    return reader.get(AUDITS, _KEY) or Audits()


def problems(reader: Reader) -> list[Problem]:
    audits = audits_of(reader)
    found = [_escape(each) for each in audits.unmended]
    for check in audits.failed:
        unexplained = [test for test in check.failing if not audits.knows(check.name, test)]
        if (unexplained or not check.failing) and not check.tolerated:
            found.append(_failure(check, unexplained))
    if audits.latest and audits.latest.setup:
        next_step = "Run `landing doctor`, mend the [[setup]] step, then run `landing record`."
        found.append(Problem(code="setup-stale", message=audits.latest.setup, next=next_step))
    return found


def _escape(escape: Escaped) -> Problem:
    return Problem(
        code="escape",
        message=f"Landing {escape.landing} broke {escape.test}, and its checks did not notice.",
        next=f"Land a fix, or run `landing revert {escape.landing}`.",
    )


def _failure(check: AuditedCheck, tests: list[str]) -> Problem:
    named = ", ".join(tests[:_MOST_SHOWN]) + (" and more" if len(tests) > _MOST_SHOWN else "")
    what = (
        f"fails in {named}, and no landing is the cause."
        if tests
        else f"did not pass. {check.detail}"
    )
    return Problem(
        code="audit-failed",
        message=f"On trunk, the whole of {check.name} {what}".strip(),
        next=f"Read logs/{check.log} in the lane's home, mend it, then run `landing record`.",
    )
