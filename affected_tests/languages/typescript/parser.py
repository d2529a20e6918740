"""The facts of a JavaScript or TypeScript file."""

import re

from affected_tests.expressions import TooComplexError
from affected_tests.facts import ANY, Facts, Mark, words_in

_LARGEST_PARSED = 150_000  # longer files are nearly always bundles
_COMPONENTS = (".vue", ".svelte", ".astro")
_SCRIPT_BLOCK = re.compile(r"<script\b[^>]{0,500}>(.*?)(?:</script>|\Z)|\A---\n(.*?)\n---", re.S)
_SPECIFIER = re.compile(
    r"""(?:from|import|require|ock|Actual)\s{0,40}\(?\s{0,40}["'`]([^"'`\s$]{1,300})["'`]"""
)
_COMPUTED = re.compile(r"""(?:import|require)\((?!["'])|import\.meta\.glob""")
_QUOTED = re.compile(r"""(?<=["'`])[^"'`\s]{1,300}+(?=["'`])""")
_IN_COMMENT = re.compile(r"""@(?:jest|vitest)-environment +(\S+)|<reference path=["']([^"']+)""")
_MARKS = {
    Mark.STARTS_PROGRAMS: ("child_process", "execa"),
    Mark.HAS_EXAMPLES: ("import.meta.vitest",),
}


def parse(suffix: str, content: bytes) -> Facts:
    text = content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
    noted = Facts.of(
        imports=("".join(found) for found in _IN_COMMENT.findall(text)),
        marks=(mark for mark, signs in _MARKS.items() if any(sign in text for sign in signs)),
    )
    if suffix in _COMPONENTS:  # their markup and styles name files too
        noted = noted.merged(_skimmed(text)._replace(computed=()))
        text = "\n".join("".join(block) for block in _SCRIPT_BLOCK.findall(text))
    return noted.merged(_parsed(suffix, text))


def _parsed(suffix: str, text: str) -> Facts:
    from affected_tests.languages.typescript import syntax

    if len(text) > _LARGEST_PARSED:
        return _skimmed(text)
    try:
        facts, is_whole = syntax.read(suffix, text.encode())
    except TooComplexError:
        return _skimmed(text)
    return facts if is_whole else facts.merged(_skimmed(text)._replace(computed=()))


def _skimmed(text: str) -> Facts:
    """Take whatever looks like a reference, where the syntax tree cannot be had or trusted."""
    quoted = (found for found in set(_QUOTED.findall(text)) if "." in found or "/" in found)
    return Facts.of(
        imports=_SPECIFIER.findall(text),
        computed=[ANY] if _COMPUTED.search(text) else [],
        words=(word for found in quoted for word in words_in(found)),
    )
