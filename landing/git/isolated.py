"""Git for scratch trees, which no configuration, hook or inherited variable can sway."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

_TIMEOUT = 1800


class TreeError(Exception):
    """A commit could not be laid out on disk. The message says why."""


def git(
    directory: Path,
    *arguments: str,
    tree: Path | None = None,
    env: Mapping[str, str] = {},
    keep_open: Sequence[int] = (),
) -> str:
    """Run git on a git directory of our own, and return what it prints."""
    isolated = {
        "PATH": os.environ.get("PATH", os.defpath),
        "LC_ALL": "C",
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_ATTR_NOSYSTEM": "1",
        "GIT_NO_REPLACE_OBJECTS": "1",
        "GIT_TERMINAL_PROMPT": "0",
        "GIT_DIR": str(directory),
        **({"GIT_WORK_TREE": str(tree)} if tree else {}),
    }
    try:
        done = subprocess.run(
            ["git", "-c", f"core.hooksPath={os.devnull}", *arguments],
            cwd=tree or directory,
            env={**isolated, **env},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIMEOUT,
            pass_fds=keep_open,
        )
    except subprocess.TimeoutExpired:
        raise TreeError(f"git took more than {_TIMEOUT} seconds.") from None
    if done.returncode != 0:
        raise TreeError(" ".join(done.stderr.decode(errors="replace").split())[-600:])
    return os.fsdecode(done.stdout)


def borrow(directory: Path, commit: str, repositories: Sequence[Path]) -> None:
    """Make a git directory that is at `commit` and reads the objects of other repositories.

    It is what `clone --shared` would make, without the refs and without starting a process.
    """
    (directory / "refs").mkdir(parents=True)
    (directory / "objects" / "info").mkdir(parents=True)
    sources = "".join(_quoted(repository / "objects") + "\n" for repository in repositories)
    (directory / "objects" / "info" / "alternates").write_bytes(os.fsencode(sources))
    (directory / "HEAD").write_text(f"{commit}\n")
    algorithm = "sha256" if len(commit) == 64 else "sha1"
    (directory / "config").write_bytes(
        os.fsencode(
            "[core]\nrepositoryformatversion = 1\n"
            f"[extensions]\nobjectformat = {algorithm}\n"
            f"[lfs]\nstorage = {_quoted(repositories[0] / 'lfs')}\n"
            '[filter "lfs"]\nprocess = git-lfs filter-process\nrequired = true\n'
        )
    )


def _quoted(path: Path) -> str:
    text = str(path).replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{text}"'
