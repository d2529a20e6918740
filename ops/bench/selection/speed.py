"""The whole `landing affected` command on Django, beside ruff and a plain `ast.parse` loop."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

from ops.bench.selection.projects import commit_all, git, restore, unpack

HEADINGS = ("Command", "Seconds", "CPU seconds", "Peak MB", "Time against", "Ratio")
_CHANGED = "django/contrib/humanize/templatetags/humanize.py"
_TOOLS = Path(sys.executable).parent
_PARSE_LOOP = """
import ast, contextlib, pathlib
for file in pathlib.Path().rglob("*.py"):
    with contextlib.suppress(SyntaxError):
        ast.parse(file.read_bytes())
"""
# Each is added to the file before the run of its name. The last has the graph linked again.
_EDITS = {"cold": "A = 1", "warm": "B = 2", "warm, after a new import": "import django.shortcuts"}
_BASELINES = {
    "warm": "ruff analyze graph",
    "warm, after a new import": "ruff analyze graph",
    "cold": "ast.parse loop",
    "warm, ten times the files": "warm",
    "cold, ten times the files": "cold",
}


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def rows(work: Path, rounds: int, tenfold: bool) -> Iterator[tuple[str, ...]]:
    django = unpack("django", "5.2.4", work)
    checkouts = {"": django}
    if tenfold:
        checkouts[", ten times the files"] = _ten_copies(django)
    costs: dict[str, list[Cost]] = {}
    for _ in range(rounds):  # interleaved, so that a busy machine slows all alike
        for name, cost in _one_round(django, checkouts):
            costs.setdefault(name, []).append(cost)
    medians = {name: Cost(*map(median, zip(*runs, strict=True))) for name, runs in costs.items()}
    for name, cost in medians.items():
        against = _BASELINES.get(name, "")
        ratio = f"{cost.seconds / medians[against].seconds:.2f}" if against else ""
        yield name, *(f"{value:.2f}" for value in cost[:2]), f"{cost.megabytes:.0f}", against, ratio


def _one_round(django: Path, checkouts: dict[str, Path]) -> Iterator[tuple[str, Cost]]:
    yield "ruff analyze graph", _cost([_TOOLS / "ruff", "analyze", "graph", "--quiet"], django)
    yield "ast.parse loop", _cost([sys.executable, "-W", "ignore", "-c", _PARSE_LOOP], django)
    command: list[str | Path] = [_TOOLS / "landing", "affected", "--base", "HEAD"]
    for size, checkout in checkouts.items():
        with tempfile.TemporaryDirectory() as cache:
            for name, line in _EDITS.items():
                with (checkout / _CHANGED).open("a") as file:
                    file.write(f"{line}\n")
                yield name + size, _cost(command, checkout, XDG_CACHE_HOME=cache)
        git(checkout, "checkout", "--quiet", "--", _CHANGED)


def _cost(command: Sequence[str | Path], folder: Path, **variables: str) -> Cost:
    environment = os.environ | variables
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed program has its bytecode
    started = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    seconds = time.perf_counter() - started
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def _ten_copies(django: Path) -> Path:
    """Django and nine renamed copies. Every text file differs, so the copies share no parse."""
    checkout = django.with_name("tenfold")
    if not (checkout / ".git").exists():
        shutil.copytree(django, checkout, ignore=lambda *_: [".git"], dirs_exist_ok=True)
        originals = [file for file in checkout.rglob("*") if file.is_file()]
        for number in range(1, 10):
            for file in originals:
                path = str(file.relative_to(checkout)).replace("django/", f"django{number}/", 1)
                copy = checkout / f"copy{number}" / path
                copy.parent.mkdir(parents=True, exist_ok=True)
                renamed = re.sub(rb"\bdjango\b", b"django%d" % number, file.read_bytes())
                copy.write_bytes(renamed + b"\n" * number)
        commit_all(checkout)
    restore(checkout)
    return checkout
