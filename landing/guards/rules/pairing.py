"""Which test after a merge carries on each test from before it. Counts never enter into it."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from landing.guards.rules.suites import Case, Reach, Suite

_SHORTEST_REWORK = 20
"""Tokens. Any two shorter tests look alike."""
_MOST_COMPARISONS = 250_000
_CONSTANTS = {"True", "False", "None", "true", "false", "null", "undefined"}


@dataclass(frozen=True, eq=False)
class Test:
    path: str
    reach: Reach
    case: Case

    @property
    def id(self) -> str:
        return "::".join((self.path, *self.case.groups, self.case.title))

    @cached_property
    def phrases(self) -> Set[Hashable]:
        return set(pairwise(pairwise(self.case.body)))

    @cached_property
    def claims(self) -> Set[Hashable]:
        return {pair for assertion in self.case.assertions for pair in pairwise(assertion)}

    @cached_property
    def values(self) -> Set[Hashable]:
        """Its inputs and expected results, which are what tell it from a copy for another case."""
        return {t for t in self.case.body if t[0] == '"' or t[0].isdigit() or t in _CONSTANTS}

    @cached_property
    def words(self) -> Set[Hashable]:
        words = re.findall(r"[^\W_]+", self.case.title.lower())
        return {word.removesuffix("s").removesuffix("e") for word in words} - {"test"}


_SIGNS: tuple[Callable[[Test], Hashable], ...] = (
    lambda test: (test.id, test.case.body),
    lambda test: test.id,
    lambda test: (test.case.title, test.case.body),
    lambda test: test.case.body,
    lambda test: test.case.title,
)


def tests_of(suite: Suite) -> list[Test]:
    return [
        Test(path, outline.reach, case)
        for path, outline in suite.outlines.items()
        for case in outline.cases
    ]


def successors(before: Sequence[Test], after: Sequence[Test]) -> dict[Test, Test]:
    """Pair tests by the surest sign first. A test that is left out has been removed."""
    pairs: dict[Test, Test] = {}
    for sign in _SIGNS:
        free = defaultdict(list)
        for new in _unpaired(after, pairs):
            free[sign(new)].append(new)
        for old in (each for each in before if each not in pairs):
            if heir := next((new for new in free[sign(old)] if new.reach >= old.reach), None):
                free[sign(old)].remove(heir)
                pairs[old] = heir
    gone, fresh = [old for old in before if old not in pairs], _unpaired(after, pairs)
    edited = [new for old, new in pairs.items() if old.case.body != new.case.body]
    if len(gone) * len(fresh + edited) > _MOST_COMPARISONS:
        return pairs
    pairs |= _reworked(gone, fresh)
    for old in (each for each in gone if each not in pairs):
        if heir := next((new for new in fresh + edited if _takes_in(new, old)), None):
            pairs[old] = heir
    return pairs


def _unpaired(after: Sequence[Test], pairs: dict[Test, Test]) -> list[Test]:
    taken = set(pairs.values())
    return [test for test in after if test not in taken]


def _reworked(gone: Sequence[Test], fresh: Sequence[Test]) -> dict[Test, Test]:
    """Tests that are renamed and edited at once. If the new tests that look like one outnumber
    the old tests that they look like, they are its siblings, and it is gone."""
    alike = {old: [new for new in fresh if _resembles(new, old)] for old in gone}
    rivals = Counter(new for news in alike.values() for new in news)
    scored = [
        (_share(old.words, new.words) + _share(old.phrases, new.phrases), old, new)
        for old, news in alike.items()
        for new in news
        if len(news) <= rivals[new]
    ]
    pairs: dict[Test, Test] = {}
    taken = set()
    for _, old, new in sorted(scored, key=lambda each: -each[0]):
        if old not in pairs and new not in taken:
            pairs[old] = new
            taken.add(new)
    return pairs


def _resembles(new: Test, old: Test) -> bool:
    if new.reach < old.reach or len(old.case.body) < _SHORTEST_REWORK:
        return False
    body, claims = _share(old.phrases, new.phrases), _share(old.claims, new.claims)
    title = _share(old.words, new.words)
    if title >= 2 / 3 and len(old.words & new.words) >= 4:
        return body >= 1 / 4 and claims >= 1 / 4
    return body >= 1 / 2 and max(claims, title) >= 1 / 2 and _share(old.values, new.values) >= 1 / 2


def _takes_in(new: Test, old: Test) -> bool:
    """As when several tests become one, or the rows of a table."""
    keeps_values = new.reach >= old.reach and old.values <= new.values
    needed = 1 / 2 if old.values else 1
    return keeps_values and all(
        _share(part, whole) >= needed
        for part, whole in ((old.claims, new.claims), (old.phrases, new.phrases))
    )


def _share(part: Set[Hashable], whole: Set[Hashable]) -> float:
    return len(part & whole) / len(part) if part else 0
