"""What a run of the chosen tests did that the evidence had not foreseen, and whom that concerns."""

import re
from collections.abc import Collection

from affected_tests.evidence.cache import Evidence
from affected_tests.evidence.changes import is_test
from affected_tests.evidence.contents import parts_of
from affected_tests.evidence.impact import Impact
from affected_tests.evidence.names import Name, Names
from affected_tests.evidence.recording import Recording
from affected_tests.places import among_tests, is_named_as_test

_MANGLED = re.compile(r"\._\w+?(?=__)")  # `self.__x` is stored as `_Class__x`


def surprised(evidence: Evidence, impact: Impact, recording: Recording) -> set[str]:
    """The tests that can see state which changed code has begun to alter, and those that load a
    module whose import has begun to fail: the run's own tests may have caught that error."""
    seen = set().union(*recording.uses.values()) - evidence.facts
    unloadable = (parts_of(fact)[1] for fact in seen if fact.startswith("unloadable:"))
    found = _resting_on(evidence, [f"load:{path}" for path in unloadable])
    for subject in (each for each in recording.uses if each.startswith("left:")):
        before = evidence.uses.get(subject)
        if before is None or _has_new_maker(before, recording.uses[subject], evidence, impact):
            found |= _readers(evidence, impact.names, *parts_of(subject)[1:])
    return set(filter(is_test, found))


def _has_new_maker(
    before: Collection[str], now: Collection[str], evidence: Evidence, impact: Impact
) -> bool:
    """Whether code that is changed or new, or a test in a changed file, has begun to alter it."""
    paths = {fact: fact.split(":")[1] for fact in {*now}.difference(before)}
    edited = {cause.path for cause in impact.broken.values()}
    changed = {fact for fact in impact.broken if not is_named_as_test(fact.split(":")[1])}
    # If changed code had a hand in it before, the evidence has chosen its readers already.
    return changed.isdisjoint(before) and any(
        fact in changed or path not in evidence.modules or (path in edited and among_tests(path))
        for fact, path in paths.items()
    )


def _readers(evidence: Evidence, names: Names, path: str, name: str) -> set[str]:
    if name.startswith("*"):
        return set(evidence.uses)
    if not name.startswith("."):
        return _resting_on(evidence, names.readers(Name(path, name)))
    spellings = {name, _MANGLED.sub(".", name)}
    words = (word for each in spellings for word in (each, f"{each}(", each[1:]))
    users = _resting_on(evidence, names.users(words))
    return users & _resting_on(evidence, [f"load:{path}"]) if path else users


def _resting_on(evidence: Evidence, facts: Collection[str]) -> set[str]:
    return set(evidence.resting_on(dict.fromkeys(facts))) if facts else set()
