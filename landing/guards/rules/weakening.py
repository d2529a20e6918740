"""The `tests-weakened` rule: does a merge ask less of the code than its base did?"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

from affected_tests.paths import parent
from landing.guards.rules.pairing import Test, successors, tests_of
from landing.guards.rules.removals import Removals, goes_with_code
from landing.guards.rules.suites import Filters, Mark, Outline, Reach, Suite


@dataclass(frozen=True)
class Weakening:
    path: str
    line: int | None
    subject: str
    """A test's id, or the path of a file that acts on many."""
    what: str
    removal: bool = False

    def __str__(self) -> str:
        return f"{self.subject} {self.what}"


def weakenings(before: Suite, after: Suite, removals: Callable[[], Removals]) -> list[Weakening]:
    """`removals` is asked only if some test is gone."""
    old, new = tests_of(before), tests_of(after)
    pairs = successors(old, new)
    heirs = set(pairs.values())
    gone = [test for test in old if test not in pairs and not _is_garbled(test, before, after)]
    found = [
        *_settings(before, after),
        *_support(before, after),
        *(_lost(gone, before, after, removals()) if gone else ()),
        *(each for was, now in pairs.items() for each in _blunted(was, now, after)),
        *(each for test in new if test not in heirs for each in _born_idle(test)),
    ]
    return list(dict.fromkeys(found))


def _is_garbled(test: Test, before: Suite, after: Suite) -> bool:
    """A new syntax error hides it. The checks will reject that, with a better reply than a hold."""
    outline = after.outlines.get(test.path, Outline())
    was_sound = not before.outlines[test.path].garbled
    return was_sound and outline.reach >= test.reach and test.case.title in outline.garbled


def _lost(
    gone: Iterable[Test], before: Suite, after: Suite, removals: Removals
) -> Iterator[Weakening]:
    bodies = {test.case.body: test for test in tests_of(after) if not test.case.marks}
    for test in gone:
        old, new = before.outlines[test.path], after.outlines.get(test.path)
        twin = bodies.get(test.case.body)
        if twin and (twin.path, twin.case.groups) == (test.path, test.case.groups):
            continue
        if new and new.reach < old.reach:
            yield Weakening(test.path, None, test.path, "is no longer collected")
        elif not goes_with_code(test, old, new, removals):
            yield Weakening(test.path, test.case.line, test.id, "is removed", removal=True)


def _blunted(was: Test, now: Test, after: Suite) -> Iterator[Weakening]:
    old, new = was.case, now.case
    yield from _marked(now.path, now.id, new.marks - old.marks)
    if (old.body, old.labels, old.decorations) == (new.body, new.labels, new.decorations):
        return
    for label in sorted(new.labels - old.labels):
        if any(label in each.labels for each in after.filters.values()):
            yield Weakening(now.path, new.line, now.id, f"gains {label}, which settings leave out")
    used = {*new.body, *new.decorations} - {*old.body, *old.decorations}
    for outline in (each for each in after.outlines.values() if each.reach == Reach.SUPPORT):
        for name in sorted(used & outline.skippers.keys()):
            if not outline.skippers[name] <= old.marks:
                yield Weakening(now.path, new.line, now.id, f"gains {name}, which may skip it")
    if old.assertions and not new.assertions and not _delegates(now, after.outlines[now.path]):
        yield Weakening(now.path, new.line, now.id, "no longer asserts anything")


def _delegates(test: Test, outline: Outline) -> bool:
    helpers = (outline.helpers[name] for name in outline.helpers.keys() & test.case.body)
    return any(token.startswith(("assert", "expect", "raise")) for h in helpers for token in h)


def _born_idle(test: Test) -> Iterator[Weakening]:
    """A new test may need a platform or a package. One that runs nowhere is only for show."""
    return _marked(test.path, test.id, (mark for mark in test.case.marks if not mark.condition))


def _marked(path: str, subject: str, marks: Iterable[Mark]) -> Iterator[Weakening]:
    for mark in sorted(marks)[:1]:
        yield Weakening(path, mark.line, subject, f"gains {mark.kind}")


def _support(before: Suite, after: Suite) -> Iterator[Weakening]:
    """Skips in fixtures and helpers, which act on tests in files that did not change."""
    for path, new in after.outlines.items():
        old = before.outlines.get(path, Outline())
        if new.reach != Reach.SUPPORT or old.reach != Reach.SUPPORT:
            continue
        for name, marks in new.skippers.items():
            if name in ("", *old.helpers) or name.startswith("pytest_"):
                yield from _marked(path, path, marks - old.skippers.get(name, frozenset()))


def _settings(before: Suite, after: Suite) -> Iterator[Weakening]:
    for path in sorted({*before.filters, *after.filters}):
        old, new = _in_folder(before.filters, path), _in_folder(after.filters, path)
        for each in sorted(after.filters.get(path, Filters()).narrowing - old.narrowing):
            yield Weakening(path, None, path, f"gains {each.splitlines()[0]}")
        for each in sorted(before.filters.get(path, Filters()).widening - new.widening):
            yield Weakening(path, None, path, f"loses {each}")


def _in_folder(filters: Mapping[str, Filters], path: str) -> Filters:
    """A setting may move between the files of a folder, as from setup.cfg to pyproject.toml."""
    beside = [each for other, each in filters.items() if parent(other) == parent(path)]
    return Filters(
        narrowing=frozenset().union(*(each.narrowing for each in beside)),
        widening=frozenset().union(*(each.widening for each in beside)),
    )
