"""The variants that a job offers, how far each has got in a browser, and what was chosen."""

from dataclasses import dataclass, field
from typing import get_args

from eventstore import Event, Frozen
from landing.model import authoring as events
from landing.model.authoring import VariantState

Value = bool | int | float | str
_STATES = get_args(VariantState)


class VariantView(Frozen):
    state: VariantState
    revision: int
    error: str | None = None
    url: str | None = None
    is_at_fault: bool = False
    """It failed by what its author wrote, and not on its way to the browser."""
    values: dict[str, Value] = {}
    """Those that somebody has tuned."""


@dataclass
class Comparison:
    published: events.VariantsPublished | None = None
    variants: list[VariantView] = field(default_factory=list)
    shown: int = 1
    choices: list[events.ChoiceMade] = field(default_factory=list)
    due: events.ChoiceMade | None = None
    """The choice that is yet to be carried out."""

    def apply(self, event: Event) -> None:
        match event:
            case events.ChoiceMade():
                self.choices.append(event)
                self.due = event
            case events.JobStopped(reason="choice" | "drift"):
                self.due = None
            case events.VariantsPublished():
                kept = {number: self.variants[number - 1].values for number in event.unchanged}
                self.published, self.due = event, None
                self.variants = [
                    VariantView(
                        state="failed" if error else "published",
                        revision=event.revision,
                        error=error,
                        is_at_fault=bool(error),
                        values=kept.get(number, {}),
                    )
                    for number, error in enumerate(event.errors, 1)
                ]
                self.shown = self.shown if self.shown in kept else 1
            case events.VariantReported():
                was = self.variants[event.variant - 1]
                is_at_fault = event.state == "failed" and was.state != "published"
                self.variants[event.variant - 1] = was.but(
                    state=event.state, error=event.error, url=event.url, is_at_fault=is_at_fault
                )
            case events.VariantShown():
                self.shown = event.variant
                if event.variant:
                    was = self.variants[event.variant - 1]
                    self.variants[event.variant - 1] = was.but(values=event.values)

    def is_news(self, report: events.VariantReported) -> bool:
        """A variant only moves on, so a failure stays until the next revision."""
        was = self.variants[report.variant - 1 : report.variant]
        return bool(was) and _STATES.index(report.state) > _STATES.index(was[0].state)
