"""Events, before and after they are recorded."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict


class Frozen(BaseModel):
    """An immutable value. Its validator is built on first use, which keeps start-up short."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    def but(self, **changes: Any) -> Self:
        """A copy with some fields replaced. It is validated, and a plugin has mypy check it too."""
        return self.model_validate(vars(self) | changes, extra="forbid", by_name=True)


class Event(Frozen):
    """Something that happened. It is stored under `type`, never under its class's name."""

    type: ClassVar[str]
    schema_version: ClassVar[int] = 1

    @classmethod
    def upgrade(cls, data: dict[str, Any], version: int) -> dict[str, Any]:
        """Turn data of schema `version` into data of the next one."""
        raise NotImplementedError(f"{cls.type} has no upgrade from version {version}")


@dataclass(frozen=True)
class Recorded:
    position: int
    """Its place in the whole log: 1, 2, 3, with no gaps."""
    stream: str
    version: int
    """Its place in the stream, from 1."""
    at: datetime
    event: Event
