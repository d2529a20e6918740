"""A small project whose tests have really been run under the recorder.

Set RECORDED_PYTHON to an interpreter with pytest, pytest-cov, pytest-xdist, click,
hypothesis and pydantic to try that one.
"""

import os
import subprocess
import sys
from textwrap import dedent

from affected_tests import Selector, Settings
from affected_tests.evidence.cache import Evidence
from affected_tests.evidence.changes import learning
from affected_tests.evidence.choice import EvidenceSelector
from affected_tests.evidence.contents import Contents
from affected_tests.evidence.recording import Recorder, Recording
from affected_tests.evidence.startup._landing_recorder.graph import reachable
from tests.affected_tests.support import MemoryTree, write

PYTHON = os.environ.get("RECORDED_PYTHON", sys.executable)


def run_pytest(folder, *arguments, recorder=None, **variables):
    env = {"PATH": os.environ["PATH"], "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", **variables}
    env["PYTEST_DEBUG_TEMPROOT"] = str(folder.parent)  # or it may stop to clear out /tmp
    return subprocess.run(
        [PYTHON, "-m", "pytest", "-q", "-p", "no:cacheprovider", *arguments],
        cwd=folder,
        env=recorder.environment(env) if recorder else env,
        capture_output=True,
        text=True,
        timeout=200,
    )


def record(folder, *arguments, **variables):
    with Recorder(folder) as recorder:
        run = run_pytest(folder, *arguments, recorder=recorder, **variables)
        assert run.returncode == 0, run.stdout + run.stderr
        assert "No evidence is kept" not in run.stdout + run.stderr, run.stdout + run.stderr
        text = recorder.finish()
    return text and Recording.decode(text)


class Recorded:
    def __init__(self, folder, files, *arguments):
        self.folder = folder
        self.files = {"pytest.ini": "[pytest]\n"} | {p: dedent(text) for p, text in files.items()}
        write(folder, self.files)
        self.recording = record(folder, *arguments)
        self.evidence = learning(Evidence(), self.recording, Contents(MemoryTree(self.files)))

    def edit(self, path, old, new):
        assert self.files[path].count(old) == 1
        return {path: self.files[path].replace(old, new)}

    def explain(
        self, change, since=None, evidence=None, known_escapes=None, built=False, **settings
    ):
        """`since` is what has changed on trunk after the recording."""
        before = self.files | (since or {})
        base, head = MemoryTree(before), MemoryTree(before | change)
        witness = EvidenceSelector(
            evidence or self.evidence, Selector(base, head), base, head, built
        )
        return witness.select(None, Settings(**settings), known_escapes)

    def names(self, change, **options):
        """The selected test files, each by what stands between `test_` and `.py`."""
        return {name_of(test) for test in self.explain(change, **options).selection.tests}

    def functions(self, change):
        """The selected tests that the evidence knows, each by what follows its last `test_`."""
        explained = self.explain(change)
        return {
            test.rpartition("::test_")[2]
            for file in explained.selection.tests
            for test in self.evidence.tests.get(file, ())
            if test.partition("::")[2] not in explained.spared.get(file, ())
        }

    def by_evidence(self, change):
        """Those of them that evidence chose, with no help from the graph."""
        explained = self.explain(change)
        tests = explained.selection.tests
        return {name_of(test) for test in tests if explained.grounds[test].by == "evidence"}


def facts_of(recording, file):
    """All that the tests of a file rest on."""
    tests = [each for each in recording.uses if each.startswith(f"test:{file}::")]
    return {fact for each in reachable(recording.uses, tests) for fact in recording.uses[each]}


def name_of(test):
    return test.rpartition("/test_")[2].removesuffix(".py")
