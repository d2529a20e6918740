"""The `landing` script's entry point, under a name that no managed repository uses."""

import sys
from pathlib import Path

PACKAGES = ("affected_tests", "deploy", "eventstore", "landing")


def main() -> None:
    # PYTHONPATH may name a repository with its own `deploy/` or `landing/`, to shadow ours.
    ours = Path(__file__).resolve().parent
    sys.path[:] = [entry for entry in sys.path if not _shadows(Path(entry).resolve(), ours)]

    from landing.entrypoints.cli import main as cli

    cli()


def _shadows(folder: Path, ours: Path) -> bool:
    if folder == ours or folder.name == "site-packages":
        return False
    return any((folder / name).is_dir() or (folder / f"{name}.py").is_file() for name in PACKAGES)


if __name__ == "__main__":
    main()
