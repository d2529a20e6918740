"""What an author answers, the values of its parameters, and when it is asked to try again."""

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import Literal, Self

from pydantic import Field, model_validator

from deploy.model.text import listed
from landing.authoring.rules.comparison import Comparison, Value
from landing.authoring.rules.requests import Answer, BadAnswerError, Wire
from landing.errors import SetupError
from landing.model.authoring import VariantReported

MOST_VARIANTS = 8
MOST_REPAIRS = 2

_WORDS = {"true": True, "on": True, "1": True, "false": False, "off": False, "0": False}
_FALLBACK = r"(?:,(?:[^()]|\((?:[^()]|\([^()]*\))*\))*)?"
_LOOP = re.compile(
    r"""\{\#each\s+([\w$.]+) | v-for=["'][^"']*?\s(?:in|of)\s+([\w$.]+)
    | \{\s*([\w$.]+?)\??\.(?:map|filter|slice)\(""",
    re.VERBOSE,
)


class Option(Wire):
    value: str
    label: str = ""


class Param(Wire):
    id: str = Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,39}$")
    kind: Literal["range", "steps", "toggle"]
    label: str = ""
    default: bool | int | float | str
    min: float | None = None
    max: float | None = None
    step: float | None = Field(None, gt=0)
    unit: str = Field("", pattern=r"^([a-zA-Z]{0,5}|%)$")
    options: tuple[str | Option, ...] = ()

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.kind == "range" and (self.min is None or self.max is None or self.min >= self.max):
            raise ValueError("a range needs a `min`, and a `max` above it")
        if self.kind == "steps" and not self.options:
            raise ValueError("steps need `options`")
        if self.read(self.default) is None:
            raise ValueError(f"the default must be {self.expected}")
        return self

    @property
    def choices(self) -> list[str]:
        return [each if isinstance(each, str) else each.value for each in self.options]

    @property
    def expected(self) -> str:
        if self.kind == "range":
            return f"a number from {self.min:g} to {self.max:g}"
        return "true or false" if self.kind == "toggle" else f"one of {listed(self.choices, 10)}"

    def read(self, given: Value) -> Value | None:
        """The value that it stands for, as typed or as JSON. None if it is not one of ours."""
        if self.kind == "toggle":
            return _WORDS.get(str(given).lower())
        if self.kind == "steps":
            return str(given) if str(given) in self.choices else None
        with suppress(ValueError):
            number = float(str(given).removesuffix(self.unit))
            if math.isfinite(number) and (self.min or 0) <= number <= (self.max or 0):
                return number
        return None

    def literal(self, value: Value) -> str:
        if self.kind == "steps":
            return str(value)
        return f"{float(value):.6f}".rstrip("0").rstrip(".") + self.unit


class Variant(Wire):
    label: str = Field("", description="Two or three words that tell it from the others.")
    markup: str = Field(pattern=r"\S")
    css: str = ""
    params: tuple[Param, ...] = Field((), max_length=8)
    drops: tuple[str, ...] = Field((), description="Collections that it leaves out on purpose.")


class Variants(Answer):
    variants: tuple[Variant, ...] = Field(min_length=1, max_length=MOST_VARIANTS)


def check(answer: Variants, original: str) -> None:
    collections = {"".join(found) for found in _LOOP.findall(original)}
    for number, variant in enumerate(answer.variants, 1):
        if len({param.id for param in variant.params}) < len(variant.params):
            raise BadAnswerError("wrong-shape", f"Two params of variant {number} have one id.")
        code = " ".join(re.findall(r"""\{[^}]*|v-for=(?:"[^"]*|'[^']*)""", variant.markup))
        if lost := sorted(each for each in collections - {*variant.drops} if each not in code):
            why = (
                f"Variant {number} no longer loops over {listed(lost)}. Keep the loop, and do not "
                "write out what it rendered. If it is to go, name it in the variant's `drops`."
            )
            raise BadAnswerError("flattened", why)


def values_of(params: Sequence[Param], given: Mapping[str, Value]) -> dict[str, Value]:
    """A value for each parameter."""
    if unknown := sorted(given.keys() - {param.id for param in params}):
        has = f"It has {listed([param.id for param in params], 8) or 'none'}."
        raise SetupError("unknown-param", f"The variant has no parameter {listed(unknown)}.", has)
    values = {}
    for param in params:
        if (value := param.read(given.get(param.id, param.default))) is None:
            message = f"{param.id} cannot be {listed([given[param.id]])}."
            raise SetupError("bad-value", message, f"Give {param.expected}.")
        values[param.id] = value
    return values


def with_literals(text: str, params: Sequence[Param], values: Mapping[str, Value]) -> str:
    for param in params:
        literal = param.literal(values[param.id]).replace("\\", r"\\")
        text = re.sub(rf"var\(\s*--p-{param.id}\s*{_FALLBACK}\)", literal, text)
    return text


def counts(comparison: Comparison, report: VariantReported, is_undelivered: bool) -> bool:
    """A variant that once reached a browser is not to blame if it does not reach the next."""
    if not comparison.is_news(report):
        return False
    return not is_undelivered or comparison.variants[report.variant - 1].state == "published"


def needs_repair(comparison: Comparison) -> bool:
    """Repairs that nobody asked for are few, so that a loop cannot spend without progress."""
    actions = (choice.action for choice in reversed(comparison.choices))
    unasked = list(takewhile(lambda action: action in ("repair", "wrap"), actions))
    is_faulty = any(variant.is_at_fault for variant in comparison.variants)
    return is_faulty and not comparison.due and unasked.count("repair") < MOST_REPAIRS
