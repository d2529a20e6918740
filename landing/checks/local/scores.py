"""Reading the score that a command printed."""

from pathlib import Path

from pydantic import ValidationError

from deploy.model.text import clipped
from deploy.runtime import process
from landing.checks.local.output import Origin
from landing.model.jobs import Result
from landing.model.scores import Sample

_LONGEST_LINE = 1 << 20
_LONGEST_NAME = 200


def read(stdout: Path, origin: Origin) -> Result:
    """The result of a run that exited with 0."""
    line = process.tail(stdout, _LONGEST_LINE).rstrip().replace("\r", "\n").rpartition("\n")[2]
    try:
        sample = Sample.model_validate_json(line.removeprefix("\ufeff"))
    except ValidationError as error:
        in_cases = error.errors()[0]["loc"][:1] == ("cases",)
        wanted = '"cases": {"name": 0.5}' if in_cases else '"score": 0.83'
        detail = f"It printed no score: its last line must be a JSON object with {wanted}."
        excerpt = clipped(origin.plain(line), 300)
        return Result(outcome="broken", unscored=True, detail=detail, excerpt=excerpt)
    cases = {clipped(origin.plain(k), _LONGEST_NAME): grade for k, grade in sample.cases.items()}
    return Result(outcome="pass", sample=sample.but(cases=cases))
