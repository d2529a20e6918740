"""The user's facts: that they come from the brief, and that they reach a page."""

import re
import unicodedata
from collections.abc import Sequence

from deploy.model.text import listed
from landing.authoring.generate.rules.answers import Page
from landing.authoring.rules.requests import BadAnswerError

_LETTER = "[A-Za-zÀ-ÖØ-öø-ɏΆ-ӿ]"
"""Latin, Greek and Cyrillic. Many other scripts join words without a space."""


def from_brief(facts: Sequence[str], brief: str) -> list[str]:
    """Each fact as the brief spells it, on one line. Raises BadAnswerError for any other."""
    found = {fact: _find(fact, brief) or _find(fact, brief, re.IGNORECASE) for fact in facts}
    if invented := [f"“{fact}”" for fact, quoted in found.items() if not quoted]:
        why = f"The brief does not say {listed(invented, 8)}. Copy each fact letter for letter."
        raise BadAnswerError("not-in-brief", why)
    return list(dict.fromkeys(" ".join(quoted.split()) for quoted in found.values()))


def is_shown(fact: str, text: str) -> bool:
    """Styles may change the case of a text, and where it breaks."""
    fact, text = (unicodedata.normalize("NFKC", each).casefold() for each in (fact, text))
    return bool(_find(fact, text))


def allotted(facts: Sequence[str], pages: Sequence[Page]) -> dict[str, dict[int, str]]:
    """The facts that each route must show, by index. The first takes those that the plan forgot."""
    due: dict[str, dict[int, str]] = {page.route: {} for page in pages}
    for index, fact in enumerate(facts):
        for route in planned_for(fact, pages) or [pages[0].route]:
            due[route][index] = fact
    return due


def planned_for(fact: str, pages: Sequence[Page]) -> list[str]:
    return [page.route for page in pages if fact.casefold() in map(str.casefold, page.facts)]


def _find(fact: str, text: str, flags: int = 0) -> str:
    """Figures and words must be whole: $5 is not in $50 or $5.50, nor is Ely in lately."""
    before = r"(?<!\d)(?<!\d[.,])" if fact[0].isdigit() else ""
    after = r"(?![.,]?\d)" if fact[-1].isdigit() else ""
    before += f"(?<!{_LETTER})" if re.match(_LETTER, fact[0]) else ""
    after += f"(?!{_LETTER})" if re.match(_LETTER, fact[-1]) else ""
    parts = re.findall(rf"\d+|{_LETTER}+|\S", fact)  # A page may set £ and 45 in two boxes.
    found = re.search(before + r"\s*".join(map(re.escape, parts)) + after, text, flags)
    return found[0] if found else ""
