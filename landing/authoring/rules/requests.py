"""What a pipeline asks, what an author is sent, and what comes back."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from deploy.model.text import clipped
from eventstore import Frozen
from landing.model.authoring import Spent
from landing.policy.validation import describe

LARGEST_REQUEST = 2 * 1024 * 1024
LARGEST_ANSWER = 1024 * 1024
MOST_REFUSALS = 3


class BadAnswerError(Exception):
    """Refuses a whole answer. Its text goes back to the author as the request's `problem`."""

    def __init__(self, code: str, why: str) -> None:
        super().__init__(f"{code}: {clipped(why, 2000)}")


class Wire(Frozen):
    """Part of an input or an answer."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        coerce_numbers_to_str=True,
    )


class Image(Wire):
    """A value of an input that a model is shown as an image."""

    media_type: str
    data: str
    """In base64."""
    path: str
    """The same as a file, for a caller."""


class Answer(Wire):
    channel_id: str | None = Field(
        None, max_length=200, description="Only a calling agent gives this: its context's name."
    )


A = TypeVar("A", bound=Answer, covariant=True)


@dataclass(frozen=True)
class Ask(Generic[A]):
    key: str
    """Unique in the job, and the same on every replay."""
    kind: str
    input: Mapping[str, object]
    answer: type[A]
    check: Callable[[Any], object] = lambda answer: None
    """Raises BadAnswerError."""
    apart: bool = False
    """A caller must answer it in a context of its own, and name that."""
    fallback: A | None = None
    """Stands in for the answer if a call fails or is refused, and the job goes on."""


class Request(Frozen):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    job: int
    id: int
    kind: str
    system: str
    input: dict[str, Any]
    answer_schema: dict[str, Any] = Field(validation_alias="schema", serialization_alias="schema")
    problem: str | None = None
    """Why the last answer to it was refused."""


class Reply(Spent):
    """What one call brought."""

    text: str
    fault: tuple[str, str] | None = None
    """A code and a sentence, if it is no whole answer whatever its text."""

    @classmethod
    def of(cls, output: bytes) -> "Reply":
        if len(output) > LARGEST_ANSWER:
            return cls(text="", fault=("answer-too-large", "The answer is larger than 1 MiB."))
        try:
            return cls(text=output.decode("utf-8-sig"))
        except UnicodeDecodeError:
            return cls(text="", fault=("not-json", "The answer is not UTF-8."))


def accept(ask: Ask[A], reply: Reply) -> A:
    if reply.fault:
        raise BadAnswerError(*reply.fault)
    try:
        document = json.loads(reply.text)
        json.dumps(document, ensure_ascii=False, allow_nan=False).encode()
        answer = ask.answer.model_validate(document)
    except ValidationError as error:
        problem = describe(error, ask.answer).replace("a table", "an object")
        raise BadAnswerError("wrong-shape", problem) from None
    except (ValueError, RecursionError) as error:
        why = f"The answer is cut off, or is not one JSON object: {error}."
        raise BadAnswerError("not-json", why) from None
    ask.check(answer)
    return answer
