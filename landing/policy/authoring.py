"""The `[author]` table: who answers a job's requests, and within what bounds."""

from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from deploy.runtime.steps import Command
from eventstore import Frozen


class AuthorSettings(Frozen):
    """With neither `model` nor `command`, the caller answers."""

    model_config = ConfigDict(extra="forbid")

    model: str | None = Field(None, min_length=1, description="provider:name, as in pydantic-ai.")
    base_url: str | None = Field(
        None, pattern="^https?://", description="An OpenAI-compatible server that has the model."
    )
    command: Command | None = Field(None, description="Gets one request on stdin, and answers it.")
    pass_env: tuple[Annotated[str, Field(pattern=r"^[^=\x00]+$")], ...] = Field(
        (), description="Variables to take from the lane. For a model, the first is its key."
    )
    timeout: float = Field(600, gt=0, le=86400, description="Seconds for one request.")
    parallel: int = Field(4, ge=1, le=64, description="Requests at once.")
    max_requests: int = Field(500, ge=1, description="The most calls that one job may make.")
    max_tokens: int | None = Field(None, ge=1, description="The most tokens that it may use.")
    max_output_tokens: int | None = Field(
        None, ge=1, description="A model's limit for one answer. Default: its provider's."
    )
    gates: Literal["operator", "auto"] = Field("operator", description="Who gives approvals.")
    on_unknown: Literal["block", "ask-again"] = Field(
        "block", description="What becomes of a request that a kill left without an answer."
    )

    @model_validator(mode="after")
    def _names_one_author(self) -> Self:
        if self.model and self.command:
            raise ValueError("takes `model` or `command`, not both")
        if self.base_url and not self.model:
            raise ValueError("`base_url` needs `model`")
        return self
