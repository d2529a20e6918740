"""What each kind of request is answered with. The descriptions are part of its schema."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from landing.authoring.rules.files import File
from landing.authoring.rules.requests import Answer, Wire

Text = Annotated[str, Field(min_length=1)]
Paths = Annotated[tuple[str, ...], BeforeValidator(lambda it: [it] if isinstance(it, str) else it)]


class Files(Answer):
    files: tuple[File, ...] = Field(description="Only those that change, each of them whole.")


class Reading(Files):
    read: tuple[str, ...] = Field(
        (), max_length=20, description="Paths that you must see first. You are then asked again."
    )


class Unit(Wire):
    id: Text
    files: tuple[str, ...] = Field(min_length=1)
    depends_on: tuple[str, ...] = Field((), description="Units that must be converted first.")


class Plan(Answer):
    rulebook: Text
    units: tuple[Unit, ...]
    sample: tuple[str, ...] = Field(min_length=1, description="The hardest files.")
    per_file_estimate: float | str = Field(description="Seconds that one file takes you.")
    reason: str


class Decision(Wire):
    path: str
    verdict: Literal["rule_correct", "rule_missing", "rule_wrong"]
    reason: str


class Adjudication(Answer):
    rulebook: Text
    decisions: tuple[Decision, ...]


class Need(Wire):
    id: Text
    path: str = Field(description="One of `assembly` or `writeback`.")
    instruction: str


class Conversion(Reading):
    needs: tuple[Need, ...] = ()
    summary: str = Field("", description="What the users of this file must know of the change.")


class Assembly(Reading):
    resolved: tuple[str, ...] = Field((), description="The ids of the needs that are now met.")


class Diagnosis(Answer):
    error_class: Text = Field(max_length=200)
    reason: str


class Revision(Answer):
    rulebook: Text
    reason: str


class Lesson(Wire):
    trigger: Text
    action: Text
    evidence: Paths = Field(description="Paths of files that show it.")


class Convention(Wire):
    path: str = Field(description="The notes that it belongs in, such as AGENTS.md.")
    text: Text
    evidence: Paths = Field(description="Paths of files that show it.")


class Retrospective(Answer):
    lessons: tuple[Lesson, ...] = Field(max_length=3)
    conventions: tuple[Convention, ...] = ()
    files: tuple[File, ...] = ()
    resolved: tuple[str, ...] = ()
    unfixed_defects: tuple[str, ...] = ()
