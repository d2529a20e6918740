"""What a job's sandbox hides, and what it shows again so that the job's tools still work."""

import os
import pwd
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import affected_tests
from deploy.runtime import python
from deploy.runtime.sandbox import Sandbox
from deploy.runtime.setup import outside_interpreter
from deploy.runtime.setup_cache import apart as environment
from deploy.runtime.steps import argv
from landing.checks.local.scratch import Scratch
from landing.git.objects import lfs_storage
from landing.model.jobs import Job

_EMPTIED = ("/tmp", "/var/tmp", "/run")
_HOMES = ("/home", "/root")
_RECORDER = Path(affected_tests.__file__).with_name("evidence") / "startup"
_CACHES = {
    "{cache}": "sh",
    "{data}/uv/python": "uv",
    "{data}/pnpm/store": "pnpm",
    "{home}/.npm": "npm",
    "{home}/.yarn/berry": "yarn",
    "{home}/.bun/install/cache": "bun",
    "{home}/.cargo/registry": "cargo",
    "{home}/go/pkg": "go",
}
"""Each with the program for which it is made, if it is not there yet."""
_INSTALLERS_READ = (
    *("{home}/.npmrc", "{home}/.yarnrc", "{home}/.yarnrc.yml", "{home}/.pip", "{home}/.rustup"),
    *("{config}/pip", "{config}/uv", "{config}/pnpm", "{config}/pypoetry"),
)
_NAMES_A_CACHE = re.compile(
    r".*CACHE.*|.*STORE_DIR|UV_PYTHON_INSTALL_DIR|COREPACK_HOME", re.IGNORECASE
)
_NAMES_TOOLS = re.compile(
    r"(PYTHON|NODE_|LD_LIBRARY_|PLAYWRIGHT_BROWSERS_)PATH|(JAVA|HF|RUSTUP|CARGO)_HOME|GOROOT"
    r"|SSL_CERT_\w+|\w+_CA(_BUNDLE|_CERTS|INFO)|(PIP|UV|POETRY|NPM_CONFIG|YARN)_\w+",
    re.IGNORECASE,
)
_OF_AN_INSTALLATION = ("lib", "libexec", "pkg")


@dataclass(frozen=True)
class Walls:
    """For one job in one scratch tree. Nothing in the tree has a say in them."""

    job: Job
    scratch: Scratch
    repository: Path
    checkout: Path | None
    home: Path

    def for_setup(self, env: Mapping[str, str]) -> Sandbox:
        """Installers keep the network, their settings and their caches."""
        read, write = _in_the_home(_INSTALLERS_READ), _in_the_home(_CACHES)
        used = zip(write, _CACHES.values(), strict=True)
        wanted = [cache for cache, program in used if not cache.exists() and shutil.which(program)]
        for cache in (*wanted, *_named(env, _NAMES_A_CACHE)):
            with suppress(OSError):
                cache.mkdir(parents=True)
        programs = [argv(step.run)[0] for step in self.job.setup]
        return replace(self._sandbox(env, programs, read, write), network=True)

    def for_check(self, temp: Path) -> Sandbox:
        """What was installed may be a link into a cache, so those can be read."""
        check = self.job.check
        env = check.env | {name: os.environ[name] for name in check.pass_env if name in os.environ}
        programs = argv(check.run)[:1] if check.run else ()
        sandbox = self._sandbox(env, programs, _in_the_home(_CACHES), ())
        write = (*sandbox.write, temp, environment.place(self.scratch.state))
        return replace(sandbox, write=write, network=check.network)

    def _sandbox(
        self,
        env: Mapping[str, str],
        programs: Sequence[str],
        read: Iterable[Path],
        write: Iterable[Path],
    ) -> Sandbox:
        settings, scratch = self.job.sandbox, self.scratch
        assert settings is not None
        emptied = _folders([*_EMPTIED, tempfile.gettempdir(), Path.home()])
        private = _folders(
            [self.home, self.repository, self.checkout or self.home, *self.job.private]
        )
        hidden, state = private | _folders([*_HOMES, *_account_home()]), f"{self.home}/shared/"
        tools = [*read, *_named(env, _NAMES_TOOLS), *self._programs(programs), *self._interpreter()]

        def apart(paths: Iterable[Path], barred: tuple[str, ...]) -> list[Path]:
            """What is merely inferred may lie inside a wall, but must not take one away."""
            reals = ((path, _as_folder(path)) for path in dict.fromkeys(paths))
            return [p for p, real in reals if not (real in walls or real.startswith(barred))]

        walls = emptied | hidden
        caches = [*apart(write, (state,)), *apart(_named(env, _NAMES_A_CACHE), (*private,))]
        ours = [scratch.state, scratch.folder / "pytest.ini", _RECORDER, *self._objects()]
        return Sandbox(
            emptied=[*map(Path, emptied)],
            hidden=[*map(Path, hidden)],
            read=[*apart(tools, (state,)), *ours, *self._stated(settings.read)],
            write=[*caches, scratch.tree, *self._stated(settings.write)],
            memory=settings.memory,
            file_size=settings.file_size,
        )

    def _stated(self, paths: Sequence[str]) -> list[Path]:
        return [(self.checkout or self.home) / os.path.expanduser(path) for path in paths]

    def _programs(self, programs: Sequence[str]) -> Iterator[Path]:
        yield Path("/etc/resolv.conf")  # It often leads into /run.
        search = (os.environ.get("PATH", os.defpath), self.job.check.env.get("PATH", ""))
        for folder in dict.fromkeys(os.pathsep.join(search).split(os.pathsep)):
            if os.path.isabs(folder) and os.path.isdir(folder):
                yield from _on_the_path(Path(folder), os.stat(folder).st_mtime_ns)
        for program in filter(os.path.isabs, programs):
            yield from _with_its_installation(Path(program))

    def _interpreter(self) -> Iterator[Path]:
        job, search = self.job, os.environ.get("PATH", os.defpath)
        with suppress(python.InterpreterError):  # Setting the tree up will say what is wrong.
            if found := outside_interpreter(job.setup, job.interpreter, self.checkout, search):
                yield from python.needed_by(found, self.checkout)

    def _objects(self) -> list[Path]:
        """The tree's git directory borrows them."""
        objects = self.repository / "objects"
        alternates = objects / "info" / "alternates"
        more = os.fsdecode(alternates.read_bytes()).splitlines() if alternates.exists() else []
        return [objects, *(objects / line for line in more), lfs_storage(self.repository)]


@lru_cache(maxsize=256)
def _on_the_path(folder: Path, _changed: int) -> list[Path]:
    """The folder, and the installations that its programs belong to."""
    found = [*_installation(folder)]
    with suppress(OSError):
        for link in [entry.path for entry in os.scandir(folder) if entry.is_symlink()]:
            if not os.path.realpath(link).startswith(("/usr/", f"{folder}/")):
                found += _with_its_installation(Path(link))
    return list(dict.fromkeys(found))


def _with_its_installation(program: Path) -> Iterator[Path]:
    """A tool that pipx or uv installed has an environment, and that has its Python."""
    real = Path(os.path.realpath(program))
    yield from (folder for folder in real.parents if folder.name == "node_modules")
    for each in (program, real.with_name("python") if real.name else real):
        if each.is_file():
            yield each
            folder = Path(os.path.realpath(each)).parent
            yield from _installation(folder) if folder.name == "bin" else ()


def _installation(programs: Path) -> Iterator[Path]:
    yield programs
    root = programs.parent
    if root.name == ".local":  # The rest of it is the user's data.
        yield root / "lib"
    elif root.name == "node_modules" or any((root / name).exists() for name in _OF_AN_INSTALLATION):
        yield root


def _named(env: Mapping[str, str], names: re.Pattern[str]) -> list[Path]:
    paths = (p for name, text in env.items() if names.fullmatch(name) for p in text.split(":"))
    return [Path(path) for path in paths if os.path.isabs(path)]


def _in_the_home(patterns: Iterable[str]) -> list[Path]:
    home = Path.home()
    usual = {"cache": ".cache", "config": ".config", "data": ".local/share"}
    bases = {k: os.environ.get(f"XDG_{k.upper()}_HOME") or home / v for k, v in usual.items()}
    return [Path(pattern.format(home=home, **bases)) for pattern in patterns]


def _account_home() -> list[Path]:
    try:
        return [Path(pwd.getpwuid(os.getuid()).pw_dir)]
    except KeyError:  # A container may run as a user that has no name.
        return []


def _as_folder(path: Path | str) -> str:
    return os.path.join(os.path.realpath(path), "")


def _folders(paths: Iterable[Path | str]) -> set[str]:
    """Those that can be hidden. The home of a system's account may be /bin, or / itself."""
    shell = os.path.realpath("/bin/sh")
    return {real for real in map(_as_folder, set(paths)) if not shell.startswith(real)}
