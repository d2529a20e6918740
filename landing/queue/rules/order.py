"""Who goes next, with whom, and when a held landing comes back."""

import math
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime, timedelta
from typing import Literal

from landing.model.landing import Landing
from landing.queue.rules.train import Train

AGEING = timedelta(minutes=10)
"""Waiting this long is worth one point of priority, so nothing starves."""
RECENT = 50
"""How many verdicts the batch size is fitted to."""
MOST_REFUSALS = 8
_FIRST_WAIT, _LONGEST_WAIT = 5, 1800


def in_order(landings: Iterable[Landing], trunk: str) -> list[Landing]:
    """A rollback's revert first, then by priority and age. Last, those that wait for a repair."""

    def place(landing: Landing) -> tuple[bool, bool, datetime, int]:
        hold = landing.hold
        needs_repair = hold is not None and (hold.reason, hold.trunk) == ("trunk-red", trunk)
        since = landing.submitted_at - landing.priority * AGEING
        return needs_repair, not landing.rollback, since, landing.id

    return sorted(landings, key=place)


def batch_size(most: int, failed: int, judged: int, ahead: int) -> int:
    """The size at which the `ahead` batches in flight fail, between them, half of the time.

    A verdict tells the most at even odds. The 4 stands for experience that a young lane lacks.
    """
    if failed == 0:
        return most
    return max(1, min(most, round(math.log(2) * (judged + 4) / failed / ahead)))


def next_size(train: Train, trunk: str, recent: Sequence[Landing], most: int, slots: int) -> int:
    if trunk == train.red:
        return 1  # every batch would fail, and only a repair can tell us anything
    in_doubt = len(train.compared)
    failed = sum(each.reason == "check-failed" for each in recent) + in_doubt
    size = batch_size(most, failed, len(recent) + in_doubt, slots)
    reaching = reaching_size(size, most, slots)
    taken = any(len(each.landings) >= reaching for each in train.flights)
    return reaching if train.free(slots) == 1 and not taken else size


def reaching_size(usual: int, most: int, slots: int) -> int:
    """The size for the last slot. It counts only if all ahead of it pass, so it may reach further:
    as far as one more round of probes could sort out."""
    return usual if slots <= 2 else max(usual, min(most, slots + 1))


def retry_time(landing: Landing, now: datetime) -> datetime:
    return now + timedelta(seconds=min(_FIRST_WAIT * 2 ** min(landing.holds, 20), _LONGEST_WAIT))


def is_due(landing: Landing, trunk: str, now: datetime | None) -> bool:
    """Whether the cause of a hold may have gone. With no `now`, time alone is no reason."""
    hold = landing.hold
    if hold is None:
        return False
    waited = now is not None and hold.retry_at is not None and hold.retry_at <= now
    if hold.reason == "trunk-refused":
        return waited
    return waited or hold.trunk != trunk


Readiness = Literal["ready", "later", "blocked"]


def after_named(first: Landing, aboard: Collection[int]) -> Readiness:
    """May a landing go that was submitted `--after` this one?"""
    if first.on_trunk or first.id in aboard:
        return "ready"
    return "later" if first.state in ("queued", "verifying") else "blocked"


def after_contained(first: Landing, aboard: Collection[int]) -> Readiness:
    """May a landing go whose history holds this one's commit?"""
    if first.waiting or first.state == "cancelled":
        return after_named(first, aboard)
    # If anything but an operator rejected it, the commit on top may be the fix.
    return "blocked" if (first.state, first.reason) == ("rejected", "by-operator") else "ready"


def contained(landing: Landing, in_history: Sequence[Landing]) -> list[Landing]:
    """Of the landings whose commits this one brings, those that it must go after."""
    latest = {other.commit: other for other in sorted(in_history, key=lambda each: each.id)}
    own_branch = {other.commit for other in in_history if _same_branch(landing, other)}
    return [
        other
        for other in latest.values()
        if other.commit != landing.commit
        if other.waiting or other.commit not in own_branch
        # A superseded commit is judged with its successor, if that is brought too.
        if not (other.reason == "superseded" and _has_successor(other, in_history))
    ]


def _same_branch(one: Landing, other: Landing) -> bool:
    return one.branch is not None and one.branch == other.branch


def _has_successor(old: Landing, others: Sequence[Landing]) -> bool:
    return any(other.id > old.id and _same_branch(old, other) for other in others)
