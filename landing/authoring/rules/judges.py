"""The files that judge a change. An author must satisfy them, and not change them."""

import posixpath
import re
from collections.abc import Callable, Iterator

from affected_tests.globs import matcher
from deploy.runtime.steps import argv
from landing.policy.tables import Check, Policy

_USUAL = matcher(
    [f"**/{folder}/**" for folder in ("test", "tests", "__tests__", "__mocks__", "__snapshots__")]
    + [f"**/{name}" for name in ("test_*", "tests.py", "*_test.*", "*.test.*", "*.spec.*")]
    + ["**/conftest.py", "**/sitecustomize.py", "**/usercustomize.py"]
)
_WORD = re.compile(r"""([;&|(\n])|"([^"]*)"|'([^']*)'|([^\s;&|()]+)""")
_INTERPRETER = re.compile(r"(?:.*/)?(?:python[\d.]*|node|tsx|(?:ba|da|z)?sh|ruby|perl)")
_BEFORE_A_SCRIPT = re.compile(r"-.*|\w+=.*|\d+|env|exec|timeout|uv|poetry|pipenv|run|npx")


def is_usual_test(path: str) -> bool:
    return _USUAL(path.lower())


def judges_of(policy: Policy) -> Callable[[str], bool]:
    """Tests by their names, guards, and the scripts that the checks start."""
    is_guard = matcher(policy.affected.guards)
    scripts = {script for check in policy.checks for script in _scripts(check)}
    return lambda path: is_usual_test(path) or is_guard(path) or path in scripts


def _scripts(check: Check) -> Iterator[str]:
    """What each command of the line starts. Later words may well be the files that it checks."""
    words = list(argv(check.run)) if check.run else []
    if words[1:2] == ["-c"] and words[0].endswith("sh"):
        words = ["".join(parts) for parts in _WORD.findall(" ".join(words[2:3]))]
    folder, is_due = check.cwd, True
    for before, word in zip(["", *words], words, strict=False):
        if before == "cd":
            folder = posixpath.join(folder, word)
        elif word in (*";&|(\n",) or _INTERPRETER.fullmatch(word):
            is_due = True
        elif word in ("-m", "-c"):
            is_due = False
        elif is_due and not (before in ("-X", "-W") or _BEFORE_A_SCRIPT.fullmatch(word)):
            yield posixpath.normpath(posixpath.join(folder, "Makefile" if word == "make" else word))
            is_due = False
