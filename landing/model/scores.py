"""What a scored check prints, and what the lane makes of it."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from eventstore import Frozen

_MOST_CASES = 1000
_Number = Annotated[float, Field(strict=True, ge=-1e100, le=1e100)]
_Grade = Annotated[_Number, BeforeValidator(lambda v: float(v) if isinstance(v, bool) else v)]


def _by_name(cases: object) -> object:
    if cases is None:
        return {}
    if isinstance(cases, list) and all(isinstance(each, dict) for each in cases):
        cases = {str(each.get("name", at)): each.get("score") for at, each in enumerate(cases, 1)}
    return dict([*cases.items()][:_MOST_CASES]) if isinstance(cases, dict) else cases


class Sample(Frozen):
    """The last line of one run."""

    score: _Number
    cases: Annotated[dict[str, _Grade], BeforeValidator(_by_name)] = {}


ScoreVerdict = Literal["kept", "noise", "accepted", "drop", "minimum", "trunk-low"]
"""
kept: within the tolerance of the mark. noise: short of that by less than the runs can tell.
accepted: by an operator. drop, minimum: too low. trunk-low: too low, and so is trunk.
"""


class Score(Frozen):
    verdict: ScoreVerdict
    mean: float
    samples: tuple[float, ...]
    scale: str
    """Scores can be compared, and share a mark, if this is the same."""
    mark: float | None
    """The best that trunk had held before."""
    new_mark: float | None
    """What the mark becomes if this lands."""
    trunk: float | None = None
    """The mean of its base, if a verdict needed that."""

    @property
    def passes(self) -> bool:
        return self.verdict in ("kept", "noise", "accepted")

    def __str__(self) -> str:
        return f"score {self.mean:.4g}" + ("" if self.mark is None else f", mark {self.mark:.4g}")
