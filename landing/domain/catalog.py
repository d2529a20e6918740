"""Every event and projection that landing/ keeps in the store."""

from typing import Any

from eventstore import Event, Projection
from landing.domain import audits, backlogs, deployed, events, repairs
from landing.domain.candidates import CANDIDATES, FLAKY
from landing.domain.lane_state import LANE
from landing.domain.lifecycle import LANDINGS
from landing.domain.totals import TOTALS

EVENTS: tuple[type[Event], ...] = (
    *events.EVENTS,
    *deployed.EVENTS,
    *audits.EVENTS,
    *backlogs.EVENTS,
    *repairs.EVENTS,
)
PROJECTIONS: tuple[Projection[Any], ...] = (
    LANDINGS,
    CANDIDATES,
    FLAKY,
    LANE,
    audits.AUDITS,
    TOTALS,
    *backlogs.PROJECTIONS,
)
