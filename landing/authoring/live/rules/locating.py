"""Which element of the source is meant: by its line, by what the page shows, or after an edit."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile

from deploy.model.text import listed
from landing.authoring.live.rules.outline import NOT_SHOWN, Element, Outline
from landing.authoring.live.rules.protocol import Seen
from landing.errors import RefusedError

_BY_LINE = "name it with `landing live ask FILE:LINE INSTRUCTION`."


def position(source: str, offset: int) -> tuple[int, int]:
    """A line from 1, and a column in UTF-16 units, as Svelte gives them."""
    before = source[:offset].removeprefix("\ufeff")
    return before.count("\n") + 1, len(before.rpartition("\n")[2].encode("utf-16-le")) // 2


def at_line(source: str, outline: Outline, line: int) -> Element | None:
    """The first element that starts on the line, or else the innermost that holds it."""
    holding = None
    for element in (each for each in outline.elements if each.tag not in NOT_SHOWN):
        first, last = (source.count("\n", 0, at) + 1 for at in (element.start, element.end))
        if first == line:
            return element
        if first < line <= last:
            holding = element
    return holding


def follow(element: Element, old: str, new: str) -> Element | None:
    """Where an element is after somebody's edit. None if it changed, or might be its twin."""
    text, grown = old[element.start : element.end], len(new) - len(old)
    starts = set()
    if new.startswith(old[: element.end]):
        starts.add(element.start)
    if new.endswith(old[element.start :]):
        starts.add(element.start + grown)
    if not starts:
        were, are = ([m.start() for m in re.finditer(re.escape(text), each)] for each in (old, new))
        if len(were) == len(are) and element.start in were:
            starts.add(are[were.index(element.start)])
    if len(starts) != 1:
        return None
    return element.but(start=(start := starts.pop()), end=start + len(text))


def alike(outline: Outline, element: Element) -> tuple[str, tuple[int, int]]:
    """A selector for an element of plain HTML, and its place among those that it matches."""
    plain = [name for name in element.classes if re.fullmatch(r"[A-Za-z][\w-]*", name)]
    same = (each for each in outline.elements if each.tag == element.tag)
    starts = [each.start for each in same if {*plain} <= {*each.classes}]
    return ".".join([element.tag, *plain]), (starts.index(element.start), len(starts))


def picked(
    chain: Sequence[Seen], sources: Mapping[str, str], outlines: Mapping[str, Outline]
) -> tuple[str, Element]:
    """The one element that fits best. It never guesses between two that fit as well."""
    scored = [
        (score, path, element)
        for path, outline in outlines.items()
        for element in outline.elements
        if (score := _score(outline.elements, element, chain)) is not None
    ]
    best = max((score for score, _, _ in scored), default=0)
    found = [(path, element) for score, path, element in scored if score == best]
    if not found or (best <= 0 and len(outlines) > 1):
        message = f"No source of the app writes this <{chain[0].tag}>. A library or a script may."
        raise RefusedError("element-not-found", message, f"Pick one around it, or {_BY_LINE}")
    if len(found) > 1:
        places = [f"{path}:{position(sources[path], each.start)[0]}" for path, each in found]
        message = f"It could be any of {listed(places, 5)}."
        raise RefusedError("element-ambiguous", message, f"Pick one around it, or {_BY_LINE}")
    return found[0]


def _score(elements: Sequence[Element], element: Element, chain: Sequence[Seen]) -> int | None:
    if element.tag in NOT_SHOWN or (score := _likeness(elements, element, chain[0])) is None:
        return None
    if element.is_component and (score := score - 1) <= 0:
        return None
    above = list(chain[1:])
    for ancestor in (each for each in _ancestors(elements, element) if not each.is_component):
        likenesses = (_likeness(elements, ancestor, seen, by_text=False) for seen in above)
        fits = ((at, each) for at, each in enumerate(likenesses) if each is not None)
        at, likeness = next(fits, (-1, -4))
        score += likeness + (at == 0)
        del above[: at + 1]
    return score


def _likeness(
    elements: Sequence[Element], element: Element, seen: Seen, by_text: bool = True
) -> int | None:
    """How much speaks for an element's having rendered what is seen. None: it cannot have."""
    classes, own = {*seen.attributes.get("class", "").split()}, {*element.classes}
    name = seen.attributes.get("id")
    fits = element.tag.lower() == seen.tag.lower() and own <= classes
    if not (element.is_component or (fits and element.attributes.get("id", name) == name)):
        return None
    shared = (element.attributes.keys() & seen.attributes.keys()) - {"class"}
    score = 2 * len(own & classes)
    score += sum(2 if element.attributes[each] == seen.attributes[each] else -2 for each in shared)
    kin = [each for each in elements if (each.parent, each.tag) == (element.parent, element.tag)]
    twins = [each for each in kin if each.classes == element.classes]
    # A condition may hide one of its kin, and a class may be computed, so either count may tell.
    for siblings, (index, count) in ((twins, seen.twin_place), (kin, seen.place)):
        if 1 < len(siblings) == count:
            score += 2 if siblings.index(element) == index else -2
            break
    if by_text:
        after = (each for each in elements if each.start >= element.start)
        inside = takewhile(lambda each: each.start < element.end, after)
        texts = ["".join(text.split()) for each in inside for text in each.text]
        shown = "".join(seen.text.split())
        score += sum(2 if text in shown else -1 for text in texts)
        score += 3 * (0 < len(shown) == sum(len(text) for text in texts if text in shown))
    return score


def _ancestors(elements: Sequence[Element], element: Element) -> Iterator[Element]:
    while element.parent is not None:
        yield (element := elements[element.parent])
