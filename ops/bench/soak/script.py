"""What a seed makes happen: the changes, and the mishaps that befall the lane meanwhile."""

from dataclasses import dataclass
from random import Random

BAD = {
    "breaks-the-build": "parts",
    "crashes-at-once": "parts",
    "crashes-early": "parts",
    "crashes-late": "parts",
    "hangs-late": "parts",
    "fails-late": "parts",
    "prompt-kills": "prompts",
    "prompt-fails": "prompts",
}
VICTIMS = ("lane", "guardian", "agent", "git", "other")
OUTSIDE = ("service-is-down", "settings-are-spoilt", "release-is-deleted")
FILES = 40
"""In each of the two folders. A burst changes a file once at most, so nothing conflicts."""


@dataclass(frozen=True)
class Change:
    number: int
    kind: str
    path: str

    @property
    def is_good(self) -> bool:
        return self.kind == "good"


@dataclass(frozen=True)
class Mishap:
    after: float
    """Seconds since the one before it."""
    kind: str
    luck: float
    """Picks the process among those of its kind, or how long the trouble lasts."""


@dataclass(frozen=True)
class Burst:
    changes: list[Change]
    mishaps: list[Mishap]


def bursts(seed: int, changes: int, kills: int, size: int) -> list[Burst]:
    """A tenth of the changes are bad. One burst in eight also meets trouble from outside."""
    random = Random(seed)
    kinds = [*_rounds(random, list(BAD), changes // 10), *["good"] * (changes - changes // 10)]
    random.shuffle(kinds)
    starts = range(0, changes, size)
    mishaps: list[list[str]] = [[] for _ in starts]
    for victim in _rounds(random, list(VICTIMS), kills):
        random.choice(mishaps).append(victim)
    troubled = random.sample(mishaps, len(mishaps) // 8)
    for own, trouble in zip(troubled, _rounds(random, list(OUTSIDE), len(troubled)), strict=True):
        own.insert(random.randint(0, len(own)), trouble)
    found = []
    for start, own in zip(starts, mishaps, strict=True):
        files = random.sample(range(FILES), size)
        folders = random.choice([["parts", "prompts"], ["parts", "prompts"], ["prompts"]])
        made = [
            Change(number, kind, f"{BAD.get(kind) or random.choice(folders)}/{files.pop()}")
            for number, kind in enumerate(kinds[start : start + size], start + 1)
        ]
        found.append(Burst(made, [Mishap(random.uniform(0, 2.5), k, random.random()) for k in own]))
    return found


def _rounds(random: Random, kinds: list[str], count: int) -> list[str]:
    """Each kind comes once before any comes again."""
    return [kind for _ in range(count) for kind in random.sample(kinds, len(kinds))][:count]
