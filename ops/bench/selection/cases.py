"""Tiny projects with one change each: which selectors miss, and which choose too much?"""

import json
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from affected_tests import GitTree, WorkingTree, select
from ops.bench.selection.contenders import ruff_dependents
from ops.bench.selection.projects import commit_all

HEADINGS = ("Selector", "Cases", "With a miss", "That choose too much")


def rows(description: Path) -> Iterator[tuple[str, ...]]:
    verdicts: dict[str, list[tuple[bool, bool]]] = {"graph": [], "ruff (Python only)": []}
    for case in json.loads(description.read_text()):
        with tempfile.TemporaryDirectory() as scratch:
            checkout = Path(scratch)
            _write(checkout, case["files"])
            commit_all(checkout)
            _write(checkout, case["change"])
            choices = [set(select(GitTree(checkout, "HEAD"), WorkingTree(checkout)).tests)]
            if all(test.endswith(".py") for test in case["must_select"]):
                choices.append(ruff_dependents(checkout, case["change"]))
        for found, chosen in zip(verdicts.values(), choices, strict=False):
            missed = not chosen.issuperset(case["must_select"])
            found.append((missed, not chosen.isdisjoint(case["must_not_select"])))
    for name, found in verdicts.items():
        yield name, str(len(found)), *(str(sum(column)) for column in zip(*found, strict=True))


def _write(checkout: Path, files: Mapping[str, str | None]) -> None:
    for path, text in files.items():
        file = checkout / path
        file.parent.mkdir(parents=True, exist_ok=True)
        if text is None:
            file.unlink()
        else:
            file.write_bytes(text.encode())
