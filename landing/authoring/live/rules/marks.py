"""What is put in the user's files for the time being.

Everything is inserted and nothing is replaced, and each insertion can be known by itself. So taking
them out needs no record, and leaves whatever the user has edited around them.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from landing.authoring.live.rules.outline import Element
from landing.authoring.live.rules.protocol import ATTRIBUTE, ERROR_ATTRIBUTE, STYLE_ID
from landing.guards.rules.previews import MARK, PATTERN

_BEGIN, _END, _FRAGMENT = f"{MARK}:begin", f"{MARK}:end", "LandingLive"
_OPENS = rf"<!--{_BEGIN}-->|\{{/\*{_BEGIN}\*/\}}|/\*{_BEGIN}\*/|<{_FRAGMENT}\b"
_CLOSES = rf"<!--{_END}-->|\{{/\*{_END}\*/\}}|/\*{_END}\*/|</{_FRAGMENT}>"
# A span holds no other opening, so a marker that the user deleted cannot cost them their code.
_INSERTED = re.compile(
    rf'(?:{_OPENS})(?:(?!{_OPENS}).)*?(?:{_CLOSES})|\s+{ATTRIBUTE}="[\d.]+"|{ATTRIBUTE}-(?=v-)',
    re.DOTALL,
)
_ANY = re.compile(rf"{PATTERN}|</?{_FRAGMENT}\b")
_CONDITION = re.compile(
    r"""<(?:"[^"]*"|'[^']*'|[^>"'])*?\s(v-(?:else-if|if)=(?:"[^"]*"|'[^']*')|v-else\b)"""
)
_BAKED = re.compile(r"data-p-[\w-]*|var\(\s*--p-[\w-]*")


@dataclass(frozen=True)
class Syntax:
    """How a language of templates wraps."""

    guard: str = "COPY"
    """Renders COPY, and in its place an element with MARK and the ERROR if that throws."""
    is_jsx: bool = False


def mark_of(job: int, revision: int, variant: int) -> str:
    return f"{job}.{revision}.{variant}" if variant else f"{job}.0"


def strip(text: str) -> str:
    return _INSERTED.sub("", text)


def insertions(text: str) -> list[str]:
    return _INSERTED.findall(text)


def is_marked(text: str) -> bool:
    return bool(_ANY.search(text))


def clean_line(text: str, line: int) -> int:
    """The line of the stripped text that a line of the marked one is."""
    offset = sum(len(each) + 1 for each in text.split("\n")[: line - 1])
    spans = (found.span() for found in _INSERTED.finditer(text))
    return line - sum(text.count("\n", start, min(end, offset)) for start, end in spans)


def inject(text: str, script: str, is_jsx: bool) -> str:
    """Have a page load the bar, and show only originals until it has."""
    css = f'[{ATTRIBUTE}]:not([{ATTRIBUTE}$=".0"]) {{ display: none !important }}'
    style = f'<style id="{STYLE_ID}">{f"{{`{css}`}}" if is_jsx else css}</style>'
    tag = f'{style}<script type="module" async src="{script}"></script>'
    ends = [found.start() for found in re.finditer("(?i)</body>", text)]
    if is_jsx and not ends:
        return text
    at = ends[-1] if ends else len(text)
    span = f"{{/*{_BEGIN}*/}}{tag}{{/*{_END}*/}}" if is_jsx else _commented(tag)
    return text[:at] + span + text[at:]


def copy_of(markup: str, root: Element | None, original: str, mark: str, syntax: Syntax) -> str:
    """A variant as it stands after the original. `root` is its one element, if it has just one."""
    if _CONDITION.match(original):
        markup = _unconditional(markup)
    before, markup, after = _marked(markup, root, mark, syntax)
    guard = syntax.guard.replace("MARK", f'{ATTRIBUTE}="{mark}"').replace("ERROR", ERROR_ATTRIBUTE)
    return guard.replace("COPY", before + markup + after)


def wrap(text: str, element: Element, mark: str, copies: Sequence[str], syntax: Syntax) -> str:
    """Put the copies after the original. The bar shows one of them at a time."""
    original, head, tail = text[element.start : element.end], "", ""
    if condition := _CONDITION.match(original):  # Vue's chain must meet them all as one.
        original, head, tail = _unconditional(original), f"<template {condition[1]}>", "</template>"
    before, original, after = _marked(original, element, mark, syntax)
    head, tail = head + before, after + "".join(copies) + tail
    if syntax.is_jsx:
        head = f"<{_FRAGMENT} {element.key or ''}>{head}{{/*{_END}*/}}"
        tail = f"{{/*{_BEGIN}*/}}{tail}</{_FRAGMENT}>"
        text += f'/*{_BEGIN}*/\nimport {{ Fragment as {_FRAGMENT} }} from "react";/*{_END}*/'
    else:
        head, tail = head and _commented(head), _commented(tail)
    return text[: element.start] + head + original + tail + text[element.end :]


def leftovers(before: str, after: str) -> list[str]:
    """What an accepted file must not hold. Some libraries name their own things `p-` too."""
    new = {*_BAKED.findall(after)} - {*_BAKED.findall(before)}
    found = [f"`{each}` is left, and is no parameter of the variant" for each in sorted(new)]
    return ["a marker of the preview is left"] * is_marked(after) + found


def _marked(markup: str, root: Element | None, mark: str, syntax: Syntax) -> tuple[str, str, str]:
    attribute = f' {ATTRIBUTE}="{mark}"'
    if root and not root.is_component:
        at = len(root.tag) + 1
        return "", markup[:at] + attribute + markup[at:], ""
    style = '{{ display: "contents" }}' if syntax.is_jsx else '"display: contents"'
    return f"<div{attribute} style={style}>", markup, "</div>"


def _unconditional(markup: str) -> str:
    found = _CONDITION.match(markup)
    return f"{markup[: found.start(1)]}{ATTRIBUTE}-{markup[found.start(1) :]}" if found else markup


def _commented(text: str) -> str:
    return f"<!--{_BEGIN}-->{text}<!--{_END}-->"
