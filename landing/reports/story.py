"""A landing's whole story, for a person to read."""

from deploy.model.events import STREAM as DEPLOYS
from landing.lane.context import Lane
from landing.lane.lookup import get_landing, view_of
from landing.model import events, lifecycle_deploy
from landing.model.events import candidate_stream, landing_stream
from landing.model.views import Moment, StoryView
from landing.reports.rules.narration import tell

_DEPLOY_EVENTS = 1000
"""How far past a landing we look for its deploys."""


def story(lane: Lane, landing_id: int) -> StoryView:
    with lane.store.read() as reader:
        landing = get_landing(reader, landing_id)
        view = view_of(reader, landing, lane.store.has_leader)
        own = reader.stream(landing_stream(landing_id))
        last = reader.stream(candidate_stream(landing.candidate or 0))
        landed = [each.position for each in own if isinstance(each.event, events.Landed)]
        later = reader.stream(DEPLOYS, landed[0], _DEPLOY_EVENTS) if landed else []
    deploys = [each for each in later if landing_id in lifecycle_deploy.concerns(each)]
    planned = [each.event for each in last if isinstance(each.event, events.CandidatePlanned)]
    if planned and view.verification:
        choices = {check.name: check.choice for check in planned[0].verification.checks}
        checks = tuple(each.but(choice=choices[each.name]) for each in view.verification.checks)
        view = view.but(verification=view.verification.but(checks=checks))
    told = (
        (each, tell(each.event))
        for each in sorted([*own, *last, *deploys], key=lambda r: r.position)
    )
    timeline = [Moment(at=each.at, type=each.event.type, text=text) for each, text in told if text]
    return StoryView(landing=view, timeline=tuple(timeline), attempts=landing.attempts)
