"""Faults for languages that the judge cannot parse, and what new tests may rely on."""

import re
import sys
from collections.abc import Collection, Iterator

from affected_tests.paths import name_of
from deploy.model.text import clipped
from landing.mutation.rules import Mutant

ENOUGH = 2
MOST_VERSIONS = 3

_PAIRS = [("===", "!=="), ("==", "!="), ("<", ">="), (">", "<="), ("&&", "||")]
_PAIRS += [("+", "-"), ("*", "/"), ("true", "false")]
_OPPOSITES = dict(_PAIRS) | {b: a for a, b in _PAIRS}
_PROGRAM = re.compile(
    r".*\.(?:[cm]?[jt]sx?|vue|svelte|go|rs|java|kt|swift|cs|c|cc|cpp|h|rb|php|sh)"
)
_TOKEN = re.compile(
    rb"""//.*|\#.*|/\*(?s:.*?)\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`[^`]*`|^\s*import\b.*"""
    rb"|((?<= )(?:[=!]==?|[<>]=?|&&|\|\||[-+*/])(?= )"
    rb"|\b(?:true|false)\b|(?<![\w.])\d{1,9}(?![\w.]))",
    re.MULTILINE,
)
_MANIFEST = re.compile(
    r"pyproject\.toml|setup\.(?:py|cfg)|package\.json|(?:requirements|constraints).*\.(?:txt|in)"
    r"|Pipfile|.*[-.]lock(?:\.json|\.yaml)?|go\.mod|Cargo\.toml|Gemfile"
)
_PYTHON_IMPORT = re.compile(r"(?m)^\s*(?:from\s+(\w+)[\w.]*\s+import\b|import\s+([\w., ]+))")
_SCRIPT_IMPORT = re.compile(
    r"""\b(?:from|import|require)\s*\(?\s*["']((?:@[\w.-]+/)?\w[\w.-]*)["'/]"""
)


def is_program(path: str) -> bool:
    return path.endswith(".py") or _PROGRAM.fullmatch(path) is not None


def token_faults(path: str, source: bytes) -> Iterator[Mutant]:
    """Outside strings and comments: operators turn to their opposites, and numbers grow by one."""
    for found in _TOKEN.finditer(source):
        if token := (found[1] or b"").decode():
            start, end = found.span()
            replacement = str(int(token) + 1) if token.isdecimal() else _OPPOSITES[token]
            head = source[max(0, start - 200) : start].rpartition(b"\n")[2].decode(errors="replace")
            tail = source[end : end + 200].partition(b"\n")[0].decode(errors="replace")
            yield Mutant(
                file=path,
                line=source.count(b"\n", 0, start) + 1,
                before=clipped(f"{head}{token}{tail}".strip(), 400),
                after=clipped(f"{head}{replacement}{tail}".strip(), 400),
                start=start,
                end=end,
                replacement=replacement,
            )


def is_manifest(path: str) -> bool:
    return _MANIFEST.fullmatch(name_of(path)) is not None


def packages_in(path: str, text: str, paths: Collection[str]) -> set[str]:
    """What a file imports from neither the language, its test runner, nor the repository."""
    if path.endswith(".py"):
        named = (",".join(groups) for groups in _PYTHON_IMPORT.findall(text))
        names = {name for each in named for name in re.findall(r"(?:^|,)\s*(\w+)", each)}
    else:
        names = set(_SCRIPT_IMPORT.findall(text))
    built_in = {
        *sys.stdlib_module_names,
        "pytest",
        "vitest",
        "@jest/globals",
        "assert",
        "fs",
        "path",
    }
    return names - built_in - {part.partition(".")[0] for p in paths for part in p.split("/")}
