"""A recording's graph, for the recorder and the selection alike."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from typing import Any


def reachable(uses: Mapping[str, Collection[str]], roots: Iterable[str]) -> list[str]:
    """The subjects that `roots` rest on, with themselves."""
    found = list(roots)
    unseen = uses.keys() - found
    for subject in found:
        fresh = unseen.intersection(uses[subject])
        unseen -= fresh
        found += fresh
    return found


def pack(uses: Mapping[str, Collection[str]]) -> list[Any]:
    """For JSON, with each fact spelled only once."""
    every = sorted(set().union(*uses.values()))
    number = {fact: index for index, fact in enumerate(every)}.__getitem__
    return [every, {subject: sorted(map(number, facts)) for subject, facts in uses.items()}]


def unpack(packed: list[Any]) -> dict[str, tuple[str, ...]]:
    fact = [str(each) for each in packed[0]].__getitem__
    return {subject: tuple(map(fact, numbers)) for subject, numbers in packed[1].items()}
