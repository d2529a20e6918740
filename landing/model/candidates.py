"""A candidate: some landings merged onto a base, with its plan and what came of it."""

from collections.abc import Iterator
from datetime import datetime

from eventstore import Frozen, Projection, Recorded
from landing.model import events
from landing.model.verification import Verification


class Log(Frozen):
    check: str
    file: str
    on_base: bool = False


class Candidate(Frozen):
    id: int
    base: str
    commit: str
    landings: tuple[int, ...]
    verification: Verification
    logs: tuple[Log, ...] = ()
    running: dict[str, datetime] = {}
    """The checks under way, and since when."""
    dropped: bool = False


def _evolve(candidate: Candidate | None, recorded: Recorded) -> Candidate | None:
    event = recorded.event
    if isinstance(event, events.CandidatePlanned):
        brief = tuple(check.but(choice=None) for check in event.verification.checks)
        return Candidate(
            id=events.number_in(recorded.stream, "candidate"),
            base=event.base,
            commit=event.commit,
            landings=event.landings,
            verification=event.verification.but(checks=brief),
        )
    if candidate is None:
        return None
    match event:
        case events.CheckStarted():
            log = Log(check=event.check, file=event.log, on_base=event.on_base)
            started = {} if event.on_base else {event.check: recorded.at}
            return _with_logs(candidate, log).but(running=started | candidate.running)
        case events.CheckFinished(check=check):
            logs = (Log(check=check.name, file=file) for file in event.logs)
            return _with_logs(candidate, *logs).but(
                verification=candidate.verification.with_check(check.but(choice=None)),
                running={name: at for name, at in candidate.running.items() if name != check.name},
            )
        case events.CandidateJudged():
            judged = candidate.verification.but(verdict=event.verdict)
            return candidate.but(verification=judged, running={})
        case events.CandidateDropped():
            return candidate.but(dropped=True, running={})
    return candidate


def _with_logs(candidate: Candidate, *logs: Log) -> Candidate:
    return candidate.but(logs=tuple(dict.fromkeys((*candidate.logs, *logs))))


def _keys(recorded: Recorded) -> list[int]:
    candidate = events.number_in(recorded.stream, "candidate")
    return [] if candidate is None else [candidate]


def _tags(candidate: Candidate) -> Iterator[str]:
    yield "all"
    if candidate.verification.verdict is None and not candidate.dropped:
        yield "open"


CANDIDATES = Projection(
    "candidates", Candidate, _keys, _evolve, _tags, lambda each: each.id, version=2
)


class FlakyTest(Frozen):
    id: str
    check: str
    times: int
    last_at: datetime


class FlakyTests(Frozen):
    """The tests of one check that have failed and then passed."""

    tests: dict[str, FlakyTest] = {}


def _flaky_checks(recorded: Recorded) -> list[str]:
    event = recorded.event
    return [event.check.name] if isinstance(event, events.CheckFinished) and event.flaky else []


def _count_flakes(known: FlakyTests | None, recorded: Recorded) -> FlakyTests:
    event, tests = recorded.event, dict(known.tests if known else {})
    assert isinstance(event, events.CheckFinished)
    for test in event.flaky:
        times = tests[test].times + 1 if test in tests else 1
        tests[test] = FlakyTest(id=test, check=event.check.name, times=times, last_at=recorded.at)
    return FlakyTests(tests=tests)


FLAKY = Projection("flaky", FlakyTests, _flaky_checks, _count_flakes, lambda each: ["all"])
