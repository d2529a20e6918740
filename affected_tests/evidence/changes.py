"""Holds evidence against another tree: what is concerned, and what still counts there."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from affected_tests.evidence.cache import Evidence
from affected_tests.evidence.contents import Contents, parts_of
from affected_tests.evidence.impact import Cause, Impact
from affected_tests.evidence.loading import Loading
from affected_tests.evidence.names import Names
from affected_tests.evidence.recording import Recording
from affected_tests.evidence.startup._landing_recorder import STALE
from affected_tests.evidence.startup._landing_recorder.graph import reachable

# In the order in which they best explain a choice.
_USES = {
    "source": "it changed",
    "whole": "it runs {path}",
    "open": "it read {path}",
    "borrow": "it read {path}",
    "config": "pytest read {path}",
    "list": "it listed a folder that holds {path}",
    "stat": "it looked for {path}",
    "seek": "it imports a name that {path} could answer to",
    "name": "it imports a name that {path} could answer to",
}


def impact_of(
    evidence: Evidence,
    after: Contents,
    others: Mapping[str, str],
    before: Contents | None = None,
    only: Collection[str] | None = None,
) -> Impact:
    """`others` has the facts that are not about code and differ, each with a path to blame.

    Modules count if they differ from the evidence's, and are among `only` if that is given.
    """
    old, new = evidence.modules, after.modules(evidence.modules)
    impact = Impact(Names(new))
    known = before.outline if before else lambda path: old.get(path) or after.outline(path)
    files = before.files if before else {*old, *after.files}
    loadings = Loading(files, known), Loading(after.files, after.outline)
    for path, was in old.items():
        now = new.get(path)
        if (only is not None and {path, *after.way_to(path)}.isdisjoint(only)) or (
            now and (now.content == was.content or now.meaning == was.meaning)
        ):
            continue
        if now is None:
            impact.widen(path, "which is gone")
        elif f"unloadable:{path}" in evidence.facts:
            impact.widen(path, "which could not be imported")
        else:
            impact.compare(path, was, now)
            impact.compare_imports(path, (was.imports, now.imports), loadings, after.outline)
    for kind, reason in _USES.items():
        for fact in sorted(fact for fact in others if parts_of(fact)[0] == kind):
            impact.add([fact], Cause(others[fact], reason.format(path=others[fact])))
    return impact


def concerned(evidence: Evidence, impact: Impact) -> dict[str, Cause]:
    """The facts that the change puts in doubt, and every subject that rests on one."""
    causes = dict(impact.broken)
    for facts, others, cause, lacks in impact.conditions:
        having, also = (evidence.resting_on(dict.fromkeys(each)).keys() for each in (facts, others))
        # Whatever rests on a subject has its facts, but need not lack what it lacks.
        met = filter(is_test, having - also) if lacks else having & also
        causes = dict.fromkeys(sorted(met), cause) | causes
    return evidence.resting_on(causes)


def carried(evidence: Evidence, contents: Contents) -> Evidence:
    """The evidence as it holds in another tree, with the tests that are concerned marked stale."""
    contents.remember(evidence.modules.values())
    if not evidence.uses or evidence.tree == contents.tree:
        return evidence
    now = contents.fingerprints(evidence.fingerprints)
    others = {fact: "" for fact, then in evidence.fingerprints.items() if now[fact] != then}
    impact = impact_of(evidence, contents, others)
    lost = concerned(evidence, impact)
    uses = {
        subject: (STALE,) if subject in lost else facts
        for subject, facts in evidence.uses.items()
        if subject not in lost or is_test(subject)
    }
    for path, modules in impact.imported.items():
        if f"load:{path}" in uses:
            uses[f"load:{path}"] += tuple(f"load:{module}" for module in modules)
    return _anchored(replace(evidence, uses=uses), contents, now)


def learning(
    evidence: Evidence,
    recording: Recording,
    contents: Contents,
    ran: Mapping[str, Collection[str]] | None = None,
) -> Evidence:
    """`ran` has the test files that were to run, each with the tests that were spared in it.

    None stands for all that the recording has.
    """
    recorded = {parts_of(subject)[1] for subject in recording.uses if subject.startswith("file:")}
    files = {file for file in recorded if file.endswith(".py") and (ran is None or file in ran)}
    spared = {f"test:{file}::{name}" for file in files for name in (ran or {}).get(file, ())}
    uses = {
        subject: facts
        for subject, facts in carried(evidence, contents).uses.items()
        if subject in spared or not (is_test(subject) and parts_of(subject)[1] in files)
    }
    for subject, facts in recording.uses.items():
        if not is_test(subject):
            uses[subject] = tuple({*facts, *uses[subject]}) if subject in uses else facts
        elif parts_of(subject)[1] in files:
            uses[subject] = facts
    return _anchored(Evidence(uses, python=recording.python), contents, {})


def is_test(subject: str) -> bool:
    return subject.startswith(("test:", "file:"))


def _anchored(evidence: Evidence, contents: Contents, known: Mapping[str, str]) -> Evidence:
    """Without what no test rests on any more, and with how the rest looks in this tree."""
    uses = evidence.uses
    roots = [s for s in uses if s.startswith("left:") or _is_present(s, contents.files)]
    kept = Evidence({subject: uses[subject] for subject in reachable(uses, roots)})
    loaded = (
        parts_of(fact)[1] for fact in kept.facts if fact.startswith(("load:", "top:", "whole:"))
    )
    modules = contents.modules(loaded, have_run=True)
    fingerprints = contents.fingerprints(kept.facts - known.keys())
    fingerprints |= {fact: known[fact] for fact in kept.facts & known.keys()}
    return Evidence(kept.uses, fingerprints, modules, contents.tree, evidence.python)


def _is_present(subject: str, files: Iterable[str]) -> bool:
    return is_test(subject) and parts_of(subject)[1] in files
