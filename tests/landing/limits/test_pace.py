from datetime import UTC, datetime
from functools import reduce

import pytest

from deploy.model import events as ev
from landing.limits.rules import Pace
from landing.model.events import Resumed

CRASH = ev.Fault(reason="crashed", detail="")


def live(*landings):
    return ev.WentLive(deploy=1, release="r", landings=landings)


def hot(landing):
    return ev.SkipBegun(target="t", landings=(landing,), hot=True)


def blamed(landing, hot=False, fault=CRASH):
    culprit = ev.Suspect(before="b", commit="t", landing=landing, hot=hot)
    return ev.Blamed(deploy=1, blamed=(landing,), fault=fault, target="t", culprit=culprit)


def failed(*blamed):
    return ev.RestartFailed(deploy=1, fault=CRASH, blamed=blamed, spared=())


@pytest.mark.parametrize(
    ("events", "count"),
    [
        ([failed(1), failed(), blamed(2)], 2),
        ([failed(1), live(2), failed(3)], 1),
        ([live(1), blamed(1), live(2), blamed(2)], 2),
        ([failed(1), ev.RevertRequested(deploy=1, landing=2), live(2), failed(3)], 2),
        ([failed(1), hot(2), failed(3)], 2),
        ([hot(1), blamed(1, hot=True), hot(2), hot(3), blamed(3, hot=True)], 1),
        ([failed(1), blamed(2, fault=CRASH.but(reason="by-operator"))], 1),
        ([failed(1), Resumed(), failed(2)], 1),
    ],
    ids=["plain", "broken", "late", "revert", "hot-between", "hot-row", "operator", "resumed"],
)
def test_what_counts_as_rollbacks_in_a_row(events, count):
    pace = reduce(lambda pace, event: pace.evolve(event, datetime.now(UTC)), events, Pace())
    assert pace.rollbacks_in_a_row == count
