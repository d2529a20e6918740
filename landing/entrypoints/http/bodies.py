"""What a request may carry. An unknown key is an error, so a misspelt one is never ignored."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from deploy.model import decisions
from landing.rollout.rules.views import UndoView

Text = Annotated[str, Field(max_length=4096)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)


class Submission(Body):
    ref: Text = Field(description="A branch or commit that is in the lane's repository.")
    agent: Text | None = None
    after: int | None = None
    priority: int = 0


class Revert(Body):
    agent: Text | None = None
    dry_run: bool = False


class Approval(Body):
    gate: dict[str, str] | None = Field(None, description="The `gate` of the diff that you read.")


class Override(Body):
    reason: Text


class Rejection(Body):
    reason: Text | None = None


class Report(Body):
    report: decisions.Report
    detail: Text | None = None
    output: str = Field("", description="With `failed`: a log, whose end the landings will carry.")


class Undo(Body):
    dry_run: bool = False
    seen: UndoView | None = Field(None, description="The answer to the dry run that you read.")


class Rollback(Undo):
    keep_state: bool = False


class Resolution(Body):
    outcome: Literal["completed", "not-started"]
    evidence: Text
