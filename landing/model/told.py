"""Which problems of `status` the owner has been told of, so that each is told once."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from deploy.model.problems import Problem
from eventstore import Event, Frozen, Projection, Reader, Recorded

STREAM = "problems"

_FORGOTTEN = timedelta(hours=2)
_FIRST_HOLD, _LONGEST_HOLD = 10, 3600


class ProblemBegan(Event):
    type = "problem-began"
    problem: Problem


class ProblemCleared(Event):
    type = "problem-cleared"
    problem: Problem


class Spell(Frozen):
    """The last time that a kind of problem began."""

    began: datetime
    returns: int = 0
    """How often it has come back, with no long calm between."""

    @property
    def held_until(self) -> datetime:
        """What keeps coming back is called cleared later each time, so it cannot flood anyone."""
        seconds = min(_FIRST_HOLD * (2 ** min(self.returns, 10) - 1), _LONGEST_HOLD)
        return self.began + timedelta(seconds=seconds)


class Told(Frozen):
    standing: tuple[Problem, ...] = ()
    spells: dict[str, Spell] = {}

    def news(self, found: Sequence[Problem], now: datetime) -> list[ProblemBegan | ProblemCleared]:
        """A problem whose message has changed, as with a count in it, is still the same one."""
        found = [Problem(code=each.code, message=each.message, next=each.next) for each in found]
        fresh = [each for each in found if each not in self.standing]
        cleared = []
        for gone in (each for each in self.standing if each not in found):
            if reworded := next((each for each in fresh if each.code == gone.code), None):
                fresh.remove(reworded)
            elif now >= self.spells[gone.code].held_until:
                cleared.append(ProblemCleared(problem=gone))
        return [*cleared, *(ProblemBegan(problem=each) for each in dict.fromkeys(fresh))]


def _evolve(told: Told | None, recorded: Recorded) -> Told:
    told = told or Told()
    match recorded.event:
        case ProblemBegan(problem=problem):
            last = told.spells.get(problem.code)
            returns = last.returns + 1 if last and recorded.at - last.began < _FORGOTTEN else 0
            spells = told.spells | {problem.code: Spell(began=recorded.at, returns=returns)}
            return Told(standing=(*told.standing, problem), spells=spells)
        case ProblemCleared(problem=problem):
            return told.but(standing=tuple(each for each in told.standing if each != problem))
    return told


TOLD = Projection("told", Told, lambda recorded: [STREAM] * (recorded.stream == STREAM), _evolve)


def told_in(reader: Reader) -> Told:
    return reader.get(TOLD, STREAM) or Told()
