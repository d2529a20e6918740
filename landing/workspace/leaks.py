"""The likely secrets that a capture would add: by their shape, their value or their file."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from affected_tests.git import blobs
from deploy.releases.release import Release
from deploy.runtime import env_files, masking
from landing.guards.rules.secrets import secrets_in
from landing.policy.classify import Change

_SHORTEST_VALUE = 12
"""A shorter one, such as a password that is a word, may stand in any text."""
_ENV_FILE = re.compile(r"(.*/)?\.env(\.(?!example$|sample$|template$|dist$)[^/]*)?")


def is_new_env_file(change: Change) -> bool:
    return change.added and _ENV_FILE.fullmatch(change.path) is not None


class SecretSearch:
    """What the changed files held before is not new."""

    def __init__(self, release: Release, repository: Path, changes: Sequence[Change]) -> None:
        variables = {**release.folders.env, **release.settings.env}
        for file in env_files.find(release.folders.shared / p for p in release.settings.shared):
            variables |= env_files.read(file)
        values = (each for each in masking.secrets_in(variables) if not each.startswith("/"))
        self._values = {os.fsencode(each) for each in values if len(each) >= _SHORTEST_VALUE}
        self._known: set[bytes] = set()
        for old in blobs(repository, [c.old_id for c in changes if c.old_mode.startswith("100")]):
            self._known.update(secret.digest for secret in secrets_in(old))
            self._values = {value for value in self._values if value not in old}

    def in_file(self, change: Change, content: bytes) -> str | None:
        return "a new .env file" if is_new_env_file(change) else self.in_text(content)

    def in_text(self, content: bytes) -> str | None:
        """What kind of secret it holds, if any."""
        for secret in secrets_in(content):
            if secret.digest not in self._known:
                return f"{secret.kind} at line {secret.line}"
        is_own = any(value in content for value in self._values)
        return "one of the process's own keys" if is_own else None
