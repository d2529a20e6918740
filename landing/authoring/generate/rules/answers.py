"""What each kind of request is answered with. The descriptions are part of its schema."""

import re
from typing import Annotated

from pydantic import Field, StringConstraints

from deploy.model.text import listed
from landing.authoring.rules.files import File
from landing.authoring.rules.requests import Answer, BadAnswerError, Wire

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]

_ROUTE = re.compile(r"/|(?:/[A-Za-z0-9][A-Za-z0-9-]{0,59}){1,5}/?")
_LEAVES = re.compile(r"(?:\A|/)\.\.(?:/|\Z)|\A//|\A\w+:|\\|%2e%2e", re.IGNORECASE)


class Analysis(Answer):
    name: Text = Field(max_length=200)
    summary: str
    language: str = Field("en", max_length=35, description="The pages' language, such as pt-BR.")


class Intent(Answer):
    keywords: tuple[str, ...]
    summary: str


class Extract(Answer):
    facts: tuple[Text, ...] = Field(max_length=200, description="Each is copied from the brief.")


class Section(Wire):
    type: Text = Field(description="One lowercase word, such as hero, pricing or contact.")
    purpose: str


class Page(Wire):
    route: str = Field(description="Such as / or /opening-hours.")
    title: Text
    sections: tuple[Section, ...] = Field(max_length=12)
    facts: tuple[str, ...] = Field((), description="Those that this page must show.")


class Plan(Answer):
    pages: tuple[Page, ...] = Field(min_length=1, max_length=20)


class Layout(Answer):
    summary: str


class Design(Answer):
    markdown: str
    tokens: dict[str, str] = Field(description="The names and values of CSS custom properties.")


class Choice(Answer):
    skill: str | None = Field(description="The id of one of the candidates.")


class Picture(Wire):
    path: str = Field(
        pattern=r"^/images/[a-z0-9][a-z0-9-]{0,79}\.svg$", description="As in its `src`."
    )
    alt: str = Field("", description="What the real image should show.")
    width: int = Field(1200, ge=16, le=4000)
    height: int = Field(800, ge=16, le=4000)


class Code(Answer):
    files: tuple[File, ...] = Field(description="Only those that change, each of them whole.")
    images: tuple[Picture, ...] = Field((), max_length=40, description="Placeholders to make.")


def check_plan(plan: Plan) -> None:
    seen = set()
    for route in (page.route for page in plan.pages):
        named = f"The route {listed([route])}"
        if _LEAVES.search(route):
            raise BadAnswerError("route-leaves-app", f"{named} leads out of the app.")
        if not _ROUTE.fullmatch(route):
            why = f"{named} must be / or like /our-work/prints: ASCII letters, digits and hyphens."
            raise BadAnswerError("bad-route", why)
        # Some file systems would hold /About and /about in one folder.
        if (same := plain_route(route).lower()) in seen:
            raise BadAnswerError("duplicate-route", f"{named} has two pages.")
        seen.add(same)


def plain_route(route: str) -> str:
    return route.rstrip("/") or "/"
