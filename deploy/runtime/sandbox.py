"""Runs a command in bubblewrap, with the machine read-only and parts of it hidden."""

import os
import shlex
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Unpack

from deploy.runtime import process
from deploy.runtime.steps import Command, Flag, argv

CURE = (
    "Install bubblewrap, or allow it to make namespaces: on Ubuntu, load AppArmor's "
    "bwrap-userns-restrict profile; in Docker, add `--security-opt` seccomp=unconfined, "
    "apparmor=unconfined and systempaths=unconfined. docs/sandbox.md has the commands."
)

_ISOLATED = ("--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL")
_MACHINE = ("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc")
_STARTED = "/dev/started"
_MOST_STEPS = 400  # along one path, whose links may form a loop
_Access = Literal["emptied", "hidden", "read", "write"]


class SandboxError(OSError):
    """The sandbox did not start, so the command never ran."""


@dataclass(frozen=True)
class Sandbox:
    """Of the paths that hold a file, the deepest decides. One that is absent is passed over."""

    emptied: Sequence[Path] = ()
    """In place of each there is an empty folder, which it can write until it ends."""
    hidden: Sequence[Path] = ()
    read: Sequence[Path] = ()
    write: Sequence[Path] = ()
    network: bool = False
    memory: int | None = None
    """Bytes of data for each process. A limit on address space would break Node."""
    file_size: int | None = None

    def run(
        self,
        command: Command,
        *,
        timeout: float,
        cancel: Flag | None = None,
        **options: Unpack[process.Options],
    ) -> process.Exit:
        """As `process.run`. bubblewrap's own failure is exit 1 too, so a start must be shown."""
        limits = (("-d", self.memory, 1024), ("-f", self.file_size, 512))
        steps = [f"ulimit {flag} {size // unit}" for flag, size, unit in limits if size]
        options["env"], restoring = _past_the_shell(options["env"])
        script = " && ".join([*steps, *restoring, f"echo >{_STARTED}", 'exec "$@"'])
        with tempfile.NamedTemporaryFile(prefix="landing-") as started:
            inner = ("--bind", started.name, _STARTED, "--", "/bin/sh", "-c", script, "sh")
            wrapped = (*self.prefix(options["cwd"]), *inner, *argv(command))
            ended = process.run(wrapped, timeout=timeout, cancel=cancel, **options)
            if started.read(1) or ended.cancelled or not options["cwd"].is_dir():
                return ended
        said = process.tail(options["log"], 300).strip().rpartition("\n")[2]
        raise SandboxError(f"the sandbox did not start: {said.rstrip('.') or ended.describe()}")

    def prefix(self, cwd: Path) -> tuple[str, ...]:
        """What goes before an argv."""
        # Never by the command's own PATH, on which the tree comes first.
        if (program := shutil.which("bwrap")) is None:
            raise SandboxError("the sandbox did not start: bubblewrap (bwrap) is not installed")
        network = ("--share-net",) * self.network
        start = (os.path.abspath(program), *_ISOLATED, *network, *_MACHINE)
        return (*start, *self._mounts(), "--chdir", str(cwd))

    def _mounts(self) -> Iterator[str]:
        groups: tuple[tuple[_Access, Sequence[Path]], ...] = (
            *(("hidden", self.hidden), ("emptied", self.emptied)),
            *(("read", self.read), ("write", self.write)),
        )
        wanted: dict[str, _Access] = {}
        links: dict[str, str] = {}
        for access, paths in groups:
            for path in filter(os.path.exists, dict.fromkeys(paths)):
                wanted[_resolve(path, links)] = access
        made: dict[str, _Access] = {"/": "read"}
        for real, access in sorted(wanted.items()):
            if real == "/" or _around(real, made) == access != "emptied":
                continue
            made[real] = access
            if access in ("read", "write"):
                yield from ("--ro-bind" if access == "read" else "--bind", real, real)
            else:
                yield from (
                    ("--tmpfs", real) if os.path.isdir(real) else ("--ro-bind", os.devnull, real)
                )
        for link, target in links.items():
            if _around(link, made) in ("hidden", "emptied"):
                yield from ("--symlink", target, link)
        for real in (real for real, access in made.items() if access == "hidden"):
            yield from ("--remount-ro", real)


def obstacle() -> str | None:
    """Why no sandbox can start here. None if one does."""
    with tempfile.TemporaryDirectory(prefix="landing-") as folder:
        try:
            ended = Sandbox().run(":", timeout=30, cwd=Path("/"), env={}, log=Path(folder, "log"))
        except SandboxError as error:
            return str(error)
    return None if ended.ok else f"the sandbox {ended.describe()}"


def _past_the_shell(env: Mapping[str, str]) -> tuple[dict[str, str], list[str]]:
    """sh drops a variable named like `a.b`, so it travels under an alias that steps then undo."""
    odd = (name for name in env if not (name.isascii() and name.isidentifier()))
    aliases = {name: f"LANDING_ALIAS_{number}" for number, name in enumerate(odd)}
    settings = " ".join(f'{shlex.quote(name)}="${alias}"' for name, alias in aliases.items())
    steps = [f'set -- /usr/bin/env -- {settings} "$@"', f"unset {' '.join(aliases.values())}"]
    return {aliases.get(name, name): text for name, text in env.items()}, steps if aliases else []


def _around(path: str, made: dict[str, _Access]) -> _Access:
    while (path := os.path.dirname(path)) not in made:
        pass
    return made[path]


def _resolve(path: Path, links: dict[str, str]) -> str:
    """Return the real path, and note each link on the way: hiding its folder would break it."""
    here, parts = "/", str(path.absolute()).split("/")
    for _ in range(_MOST_STEPS):
        if not parts:
            break
        step = os.path.normpath(os.path.join(here, parts.pop(0)))
        if os.path.islink(step):
            links[step] = target = os.readlink(step)
            here, parts = "/" if target.startswith("/") else here, [*target.split("/"), *parts]
        else:
            here = step
    return here
