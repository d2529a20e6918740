"""Making a revision of an author's variants: what the browser is given, and what it is spared."""

import json
import re
from collections.abc import Sequence
from typing import Any

from landing.authoring.live import tools
from landing.authoring.live.rules import marks, splicing
from landing.authoring.live.rules.frameworks import SVELTE
from landing.authoring.live.rules.outline import Outline
from landing.authoring.live.rules.records import Preview, Wish
from landing.authoring.live.rules.variants import Variant
from landing.submit.rules.proposals import digest_of

Errors = list[str | None]


def preview_of(
    wish: Wish, variants: Sequence[Variant], job: int, revision: int, must_wrap: bool
) -> tuple[Preview, Errors]:
    """A variant that does not compile gets an error, and never reaches the dev server."""
    target, dialect = wish.target, wish.target.dialect
    spliced = [splicing.spliced(target.source, target.element, each.markup) for each in variants]
    calls: list[tools.Call] = [
        ("css.preview", {"sheets": wish.sheets, "variant": each}) for each in variants
    ]
    if dialect is SVELTE:
        calls.append(("svelte.scaffold", _for_scaffold(wish, variants)))
    outlines, results = tools.outlines(wish.roots.app, [(dialect, s) for s in spliced], calls)
    styles, scaffold = results[: len(variants)], results[-1] if dialect is SVELTE else {}
    errors = [_error_of(wish, *each) for each in zip(variants, outlines, styles, strict=True)]
    sound = [at for at, error in enumerate(errors) if error is None]

    stubs = scaffold.get("components", [None] * len(variants))
    is_beside = dialect.is_mountable and not must_wrap
    is_beside &= dialect is not SVELTE or all(stubs[at] for at in sound)
    is_beside &= not any(_needs_scanning(wish, variants[at]) for at in sound)
    files: dict[str, str] = {}
    copies: list[str] = []
    for at in sound:
        document = {"rules": styles[at]["rules"]}
        if not is_beside:
            mark = marks.mark_of(job, revision, at + 1)
            copies.append(_copy(wish, variants[at], outlines[at], mark))
        elif dialect is SVELTE:
            files[f"v{at + 1}.svelte"], document["shape"] = stubs[at], scaffold["shape"]
        else:
            document["markup"] = variants[at].markup.strip()
        files[f"v{at + 1}.json"] = json.dumps(document)
    if copies and (fault := _fault_of_wrapping(wish, copies, job)):
        errors, files, copies = [error or fault for error in errors], {}, []
    # Dev servers cache by name, and the numbers start again with a new lane.
    name = f"{job}-{revision}-{digest_of(json.dumps(files).encode())[:8]}"
    preview = Preview(
        name=name,
        mode="beside" if is_beside else "wrapped",
        variants=tuple(variants),
        files=files,
        copies=tuple(copies),
    )
    return preview, errors


def _for_scaffold(wish: Wish, variants: Sequence[Variant]) -> dict[str, object]:
    source, element = wish.target.source, wish.target.element
    return {
        "before": source[: element.start],
        "original": source[element.start : element.end],
        "after": source[element.end :],
        "variants": [each.markup.strip() for each in variants],
    }


def _error_of(wish: Wish, variant: Variant, outline: Outline, style: dict[str, Any]) -> str | None:
    if marks.is_marked(variant.markup):
        return "Its markup holds a marker of the preview."
    if outline.error not in (None, wish.target.error):
        return f"Its markup does not compile: {outline.error}"
    return f"Its CSS cannot be used: {style['error']}" if "error" in style else None


def _needs_scanning(wish: Wish, variant: Variant) -> bool:
    """Tailwind makes no class that is named only under node_modules."""
    named = " ".join(re.findall(r"""class=("[^"]*|'[^']*|\{[^}]*)""", variant.markup))
    known = {*re.findall(r"""[^\s"'`{}]+""", wish.target.source)}
    new = (name for name in re.findall(r"""[^\s"'`{}]+""", named) if name not in known)
    return wish.has_utilities and any(f".{name}" not in variant.css for name in new)


def _copy(wish: Wish, variant: Variant, outline: Outline, mark: str) -> str:
    target = wish.target
    markup = splicing.fitted(target.source, target.element, variant.markup)
    span = (target.element.start, target.element.start + len(markup))
    root = next((each for each in outline.elements if (each.start, each.end) == span), None)
    return marks.copy_of(markup, root, target.markup, mark, target.dialect.syntax)


def _fault_of_wrapping(wish: Wish, copies: Sequence[str], job: int) -> str | None:
    target, mark = wish.target, marks.mark_of(job, 0, 0)
    wrapped = marks.wrap(target.source, target.element, mark, copies, target.dialect.syntax)
    [outline], _ = tools.outlines(wish.roots.app, [(target.dialect, wrapped)])
    if outline.error in (None, target.error):
        return None
    return f"It cannot stand beside the original, for the preview: {outline.error}"
