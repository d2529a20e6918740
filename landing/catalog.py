"""Every event and projection that landing/ keeps in the store."""

from typing import Any

from eventstore import Event, Projection
from landing.model import events, lifecycle_deploy, lifecycle_repair, subscriptions
from landing.model.candidates import CANDIDATES, FLAKY
from landing.model.lane_state import LANE
from landing.model.lifecycle import LANDINGS
from landing.reports.rules.totals import TOTALS
from landing.selection import rules

EVENTS: tuple[type[Event], ...] = (
    *events.EVENTS,
    *lifecycle_deploy.EVENTS,
    *rules.EVENTS,
    *subscriptions.EVENTS,
    *lifecycle_repair.EVENTS,
)
PROJECTIONS: tuple[Projection[Any], ...] = (
    LANDINGS,
    CANDIDATES,
    FLAKY,
    LANE,
    rules.AUDITS,
    TOTALS,
    *subscriptions.PROJECTIONS,
)
