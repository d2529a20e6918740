"""Which files make up an eval, as far as its command shows."""

import posixpath
import re
from collections.abc import Sequence

from landing.policy.tables import Check

_NAMED_SO = re.compile(r"(^|[/_.-])(evals?|evaluat\w+|promptfoo\w*)([/_.-]|$)", re.IGNORECASE)


def eval_files(check: Check, files: Sequence[str]) -> list[str]:
    """What the command names as a file, folder or module, and whatever is called an eval."""
    line = check.run if isinstance(check.run, str) else " ".join(check.run or ())
    words = [word for word in re.findall(r"[\w./-]+", line) if word.strip("./")]
    modules = [word.replace(".", "/") for word in words if "/" not in word]
    guesses = (*words, *modules, *(f"{module}.py" for module in modules))
    named = {posixpath.normpath(posixpath.join(check.cwd, each)) for each in guesses}
    folders = tuple(f"{each}/" for each in named)
    return [f for f in files if f in named or f.startswith(folders) or _NAMED_SO.search(f)]
