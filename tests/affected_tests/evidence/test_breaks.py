"""Small changes, each held against what it really breaks. `breaks.txt` describes their form."""

import json
import re
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from affected_tests import Selector
from affected_tests.evidence.cache import Evidence
from affected_tests.evidence.changes import learning
from affected_tests.evidence.choice import EvidenceSelector
from affected_tests.evidence.contents import Contents
from affected_tests.evidence.recording import Recorder, Recording
from tests.affected_tests.evidence.recorded import record, run_pytest
from tests.affected_tests.support import MemoryTree, write

pytestmark = pytest.mark.slow
SETTINGS = {"pytest.ini": "[pytest]\n"}
SPARING = """
import json, os
def pytest_collection_modifyitems(items):
    items[:] = [it for it in items if it.nodeid not in json.loads(os.environ["SPARED"])]
"""


class Case(NamedTuple):
    name: str
    before: dict[str, str]
    after: dict[str, str]
    group: str


def read_cases():
    text = Path(__file__).with_name("breaks.txt").read_text()
    for block in re.split(r"^# ", text, flags=re.MULTILINE)[1:]:
        title, _, body = block.partition("\n")
        name = "_".join(re.findall(r"\w+", title))
        parts = ["m.py", *re.split(r"^> (.*)\n", body.replace("PKG", name), flags=re.MULTILINE)]
        files, sides = dict(zip(parts[::2], parts[1::2], strict=True)), ({}, {})
        for path, text in files.items():
            for side, own, other in zip(sides, "-+", "+-", strict=True):
                lines = (it.removeprefix(own) for it in text.splitlines(True) if it[0] != other)
                side.setdefault(f"{name}/__init__.py", "")
                if (kept := "".join(lines)).strip():
                    side[f"{name}/{path}"] = imports_of(path, text, files) + kept
        yield Case(name, *sides, group=name if title.endswith("!") else "shared")


def imports_of(path, text, files):
    used = sorted({*re.findall(r"(?<![\w.'\"])(?<!from )(?<!import )([a-z]+(?=\.\w)|m\b)", text)})
    libraries = [f"import {it}\n" for it in used if it in {*sys.stdlib_module_names, "pytest"}]
    own = [f"from . import {it}\n" for it in used if f"{it}.py" in files.keys() - {path}]
    return "".join(libraries + own) * path.endswith(".py")


class Trial:
    """The cases of a group share each run of pytest, which makes the table quick."""

    def __init__(self, folder, cases):
        before, after = ({p: t for c in cases for p, t in c[i].items()} for i in (1, 2))
        write(folder / "before", SETTINGS | before)
        write(folder / "after", SETTINGS | after)
        write(folder, {"plugins/sparing.py": SPARING})
        self._folder, recording = folder, record(folder / "before")
        self.files, self.spared, self.known, selectors = set(), set(), set(), {}
        for case in cases:
            base, head = MemoryTree(SETTINGS | case.before), MemoryTree(SETTINGS | case.after)
            evidence = learning(Evidence(), recording, Contents(base))
            selector = selectors[case.name] = EvidenceSelector(
                evidence, Selector(base, head), base, head
            )
            explained = selector.select()
            self.files |= {*explained.selection.tests, *explained.spared}
            for file in evidence.tests:
                self.known |= {f"{file}::{name}" for name in selector.spared(file, ())}
                names = explained.spared.get(file, ())
                names = names if file in self.files else selector.spared(file, ())
                self.spared |= {f"{file}::{name}" for name in names}
        self.broken = self._run((), ())[0]
        self.caught, seen = self._run(sorted(self.files) or ["--ignore-glob=*"], self.spared)
        more = {
            test.partition(":")[2]
            for name in selectors.keys() - self.caught
            for test in selectors[name].surprises(seen)
            if test.partition(":")[2].startswith(f"{name}/")
        }
        if more:
            self.spared -= more
            self.files |= {test.partition("::")[0] for test in more}
            self.caught |= self._run(sorted(self.files), self.spared)[0]

    def _run(self, files, spared):
        """The cases that fail, and the recording."""
        options = ("-p", "sparing", "--tb=no", "-rfE", "--continue-on-collection-errors")
        env = {"PYTHONPATH": str(self._folder / "plugins"), "SPARED": json.dumps([*spared])}
        with Recorder(self._folder / "after") as recorder:
            run = run_pytest(self._folder / "after", *options, *files, recorder=recorder, **env)
            failed = re.findall(r"^(?:FAILED|ERROR) (\w+)", run.stdout, re.MULTILINE)
            return set(failed), Recording.decode(recorder.finish())


CASES = list(read_cases())


@pytest.mark.parametrize("group", sorted({case.group for case in CASES}))
def test_a_change_that_breaks_the_suite_breaks_the_chosen_tests(tmp_path, group):
    cases = [case for case in CASES if case.group == group]

    trial = Trial(tmp_path, cases)

    assert {
        "wrong": trial.broken ^ {it.name for it in cases if not it.name.startswith("harmless")},
        "missed": trial.broken ^ trial.caught,
        "needless": {test for test in trial.known - trial.spared if "::test_idle" in test},
    } == {"wrong": set(), "missed": set(), "needless": set()}
