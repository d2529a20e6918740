"""Counts over the lane's whole life, kept up as it goes so that reading them costs one row."""

from deploy.model import events as deploys
from eventstore import Event, Frozen, Projection, Reader, Recorded
from landing.model import events, lifecycle_deploy
from landing.model.verification import Verification


class Totals(Frozen):
    submitted: int = 0
    landed: int = 0
    held: int = 0
    rejected: int = 0
    skipped_deploys: int = 0
    """Landings that went live without a restart."""
    restarts: int = 0
    failed_restarts: int = 0
    tests_chosen: int = 0
    """Test files, summed over every candidate."""
    tests_avoided: int = 0


_COUNTED: dict[type[Event], str] = {
    events.Submitted: "submitted",
    events.Landed: "landed",
    events.Held: "held",
    events.Rejected: "rejected",
    lifecycle_deploy.DeploySkipped: "skipped_deploys",
    deploys.ProbationBegun: "restarts",
    deploys.RestartFailed: "failed_restarts",
}
_KEY = "lane"


def tests_of(plan: Verification) -> tuple[int, int]:
    """The test files chosen and avoided. A check that the policy skips was never counted."""
    counted = [(len(c.tests), c.total_tests) for c in plan.checks if c.total_tests is not None]
    return sum(n for n, _ in counted), sum(max(0, total - n) for n, total in counted)


def _keys(recorded: Recorded) -> list[str]:
    counts = type(recorded.event) in _COUNTED or isinstance(recorded.event, events.CandidatePlanned)
    return [_KEY] if counts else []


def _evolve(totals: Totals | None, recorded: Recorded) -> Totals:
    totals, event = totals or Totals(), recorded.event
    if isinstance(event, events.CandidatePlanned):
        chosen, avoided = tests_of(event.verification)
        return totals.but(
            tests_chosen=totals.tests_chosen + chosen, tests_avoided=totals.tests_avoided + avoided
        )
    name = _COUNTED[type(event)]
    return totals.but(**{name: getattr(totals, name) + 1})


TOTALS = Projection("totals", Totals, _keys, _evolve)


def read_totals(reader: Reader) -> Totals:
    return reader.get(TOTALS, _KEY) or Totals()
