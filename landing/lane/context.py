"""One repository's lane: its store, its git and its caller."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Self

from eventstore import Store
from landing.errors import RefusedError, SetupError
from landing.git.merger import Merger
from landing.git.repository import Repository
from landing.git.trunk import Trunk
from landing.lane.manifest import Manifest
from landing.lane.ports import Executor, Selections
from landing.policy.tables import POLICY_FILE, InvalidPolicyError, Policy, parse_policy


@dataclass(frozen=True)
class Caller:
    """Who is asking, and from where."""

    directory: Path
    """Where refs are looked up: a worktree of the repository, or a separate clone."""
    separate_clone: bool = False
    is_agent: bool = False
    commit: str | None = None
    """The commit that it runs, if a supervisor started it."""


@dataclass
class Lane:
    manifest: Manifest
    caller: Caller
    store: Store
    repository: Repository
    trunk: Trunk
    merger: Merger
    new_selections: Callable[["Lane"], Selections]
    new_executor: Callable[[], Executor]
    now: Callable[[], datetime]
    policy_at: Callable[[str], Policy] = field(init=False)
    """The policy of a commit. Only trunk's may judge a candidate."""

    def __post_init__(self) -> None:
        self.policy_at = lru_cache(maxsize=64)(self._read_policy)

    @cached_property
    def executor(self) -> Executor:
        return self.new_executor()

    @cached_property
    def selections(self) -> Selections:
        return self.new_selections(self)

    def trunk_with_policy(self) -> tuple[str, Policy]:
        """Trunk and its policy, with no use of the network unless that policy is unusable."""
        try:
            return (head := self.trunk.cached()), self.policy_at(head)
        except SetupError:
            return (head := self.trunk.fetch()), self.policy_at(head)

    def require_operator(self, action: str) -> None:
        if self.caller.is_agent:
            raise operator_only(action)

    def close(self) -> None:
        if "executor" in self.__dict__:
            self.executor.close()
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _read_policy(self, commit: str) -> Policy:
        content = self.repository.read(commit, POLICY_FILE)
        if content is None:
            raise self._no_policy()
        try:
            return parse_policy(content)
        except InvalidPolicyError as error:
            next_step = f"Commit a corrected {POLICY_FILE} straight to {self.trunk.branch}."
            raise SetupError(error.code, f"On {self.trunk.branch}, {error}", next_step) from error

    def _no_policy(self) -> SetupError:
        branch, push = self.trunk.branch, ", and push it" if self.trunk.is_remote else ""
        if os.path.exists(self.manifest.folder / POLICY_FILE):
            return SetupError(
                "policy-uncommitted",
                f"{POLICY_FILE} is not committed on {branch}, and only trunk's policy counts.",
                f"On {branch}: git add {POLICY_FILE} && git commit -m 'Add the policy'{push}.",
            )
        return SetupError(
            "policy-missing",
            f"{branch} has no {POLICY_FILE}.",
            f"Run `landing init` to draft one, then commit it on {branch}{push}.",
        )


def operator_only(action: str) -> RefusedError:
    return RefusedError(
        "operator-only", f"An agent cannot {action}.", "Ask an operator, and carry on meanwhile."
    )
