"""The manifest: where a repository's lane lives. `landing init` writes it, once."""

import json
import os
import tempfile
from pathlib import Path

from pydantic import ValidationError

from eventstore import Frozen, codec
from landing.errors import SetupError

FORMAT = 1
_FILE = "landing.json"


class Manifest(Frozen):
    format: int = FORMAT
    repository: Path
    """The common git directory."""
    checkout: Path | None
    """The main working tree. A bare repository has none."""
    root: str
    """The first commit of trunk."""
    trunk: str
    remote: str | None = None
    home: Path
    store: str
    broker: str | None = None

    @property
    def folder(self) -> Path:
        """What to give to `-C` or LANDING_REPO."""
        return self.checkout or self.repository

    @property
    def logs(self) -> Path:
        return self.home / "logs"

    @property
    def cache(self) -> Path:
        """Whatever is here can be deleted at the cost of time alone."""
        return self.home / "cache"


def read_manifest(repository: Path) -> Manifest | None:
    file = repository / _FILE
    try:
        document = json.loads(file.read_bytes())
        if document["format"] > FORMAT:
            raise SetupError(
                "manifest-too-new",
                f"{file} was written by a newer version of Landing Lane.",
                "Upgrade this installation.",
            )
        return Manifest.model_validate(document)
    except FileNotFoundError:
        return None
    except (OSError, ValueError, LookupError, TypeError) as error:
        # pydantic would quote the values, and a store's URL may hold a password.
        cause = "a field is missing or wrong" if isinstance(error, ValidationError) else error
        raise SetupError(
            "manifest-damaged",
            f"{file} cannot be read: {cause}.",
            "Delete it, and run `landing init` with the options that it had. The history is kept.",
        ) from error


def has_another_store(manifest: Manifest) -> bool:
    """Whether `init` or `move-store` has named another store since `manifest` was read."""
    try:
        return (read_manifest(manifest.repository) or manifest).store != manifest.store
    except SetupError:
        return False


def write_manifest(manifest: Manifest) -> None:
    """Only its owner can read it, since the store's URL may hold a password."""
    with tempfile.NamedTemporaryFile("w", dir=manifest.repository, delete=False) as aside:
        aside.write(codec.dumps(manifest, indent=2) + "\n")
        aside.flush()
        os.fsync(aside.fileno())
    os.replace(aside.name, manifest.repository / _FILE)
