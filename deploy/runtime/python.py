"""The overlay: an empty virtual environment in which Python imports the tree at hand.

It lists the tree's source roots, then the real environment's packages. Whatever in the real
environment points into the user's checkout, such as an editable install, points into the tree.
"""

import functools
import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from importlib import metadata
from pathlib import Path
from urllib.parse import unquote, urlsplit

from deploy.runtime.files import remove

DEFAULT_INTERPRETER = ".venv/bin/python"
STRAYS = "LANDING_STRAY_IMPORTS"
"""Names a file in which each Python process lists the modules that it took from the checkout."""

# Git's are those of `git rev-parse --local-env-vars` that name a repository, as a hook's do.
_MISLEADING = re.compile(
    r"PYTHON(PATH|HOME)|VIRTUAL_ENV|GIT_(ALTERNATE_OBJECT_DIRECTORIES|COMMON_DIR|CONFIG|DIR|PREFIX"
    r"|(GRAFT|INDEX|SHALLOW)_FILE|(IMPLICIT_)?WORK_TREE|OBJECT_DIRECTORY|INTERNAL_SUPER_PREFIX"
    r"|NO_REPLACE_OBJECTS|REPLACE_REF_BASE)"
)
_CODE = ("import ", "import\t")  # How a line of a .pth file starts if it is no folder.
_OUR_PACKAGES = ("deploy", "landing")
_PYTHON_SCRIPT = re.compile(rb"#![^\n]*(python|pypy)|#!/bin/sh\n'''exec' ")
_PROBE = """
import sys
sys.path[:] = filter(None, sys.path)
import json, os, site, sysconfig
user = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
print("\\n" + json.dumps({
    "base": os.path.realpath(getattr(sys, "_base_executable", sys.executable)),
    "version": "%d.%d.%d" % sys.version_info[:3],
    "library": os.path.basename(sysconfig.get_path("stdlib")),
    "prefixes": [sys.prefix, sys.base_prefix],
    "virtual": sys.prefix != sys.base_prefix,
    "sites": sorted(
        filter(sys.path.__contains__, user + site.getsitepackages()), key=sys.path.index
    ),
    "scripts": [sysconfig.get_path("scripts")] + [site.getuserbase() + "/bin" for _ in user],
}))
"""


class InterpreterError(Exception):
    """The interpreter is missing or does not run."""


@dataclass(frozen=True)
class _Real:
    """What an interpreter says about itself."""

    base: str
    version: str
    library: str
    prefixes: list[str]
    virtual: bool
    sites: list[str]
    scripts: list[str]


def find_interpreter(configured: str | None, checkout: Path | None, path: str) -> Path | None:
    """Return the configured interpreter, else the checkout's .venv, else python3 on `path`."""
    if configured is None:
        if checkout and (checkout / DEFAULT_INTERPRETER).exists():
            return checkout / DEFAULT_INTERPRETER
        found = shutil.which("python3", path=path)
        return Path(found).absolute() if found else None
    wanted = os.path.expanduser(configured)
    if "/" in wanted:
        wanted = os.path.join(checkout or "/", wanted)
    if found := shutil.which(wanted, path=path):
        return Path(found).absolute()
    raise InterpreterError(
        f"The Python interpreter {configured} was not found. Create it, make it in a [[setup]] "
        "step, or correct `interpreter` under [python] in landing.toml."
    )


def activate(state: Path, env: Mapping[str, str]) -> dict[str, str]:
    """Return `env` with the overlay under `state` first, and nothing that leads out of the tree."""
    return enter(state / "python", env)


def enter(environment: Path, env: Mapping[str, str]) -> dict[str, str]:
    """Return `env` with a virtual environment first, and nothing that leads out of the tree."""
    path = os.pathsep.join([str(environment / "bin"), env.get("PATH", os.defpath)])
    return cleared(env) | {"PATH": path, "VIRTUAL_ENV": str(environment)}


def cleared(env: Mapping[str, str]) -> dict[str, str]:
    """Return `env` without what would lead Python or git to another project."""
    return {name: value for name, value in env.items() if not _MISLEADING.fullmatch(name)}


def build_overlay(
    tree: Path,
    state: Path,
    interpreter: Path | None,
    checkout: Path | None,
    walls: tuple[str, ...] = (),
) -> None:
    """Make the overlay under `state`, unless the one that is there still fits.

    `walls` goes before the interpreter, when that is asked about itself.
    """
    overlay = state / "python"
    if interpreter is None:
        remove(overlay)
        return
    real = _probe(interpreter, walls)
    layout = [_source_roots(tree), _namesakes(tree), _own_scripts(tree)]
    wanted = [asdict(real), str(tree), str(checkout), layout]
    with suppress(OSError):
        if (overlay / "stamp").read_text() == _digest(overlay, real, wanted):
            return
    remove(overlay)
    _write_environment(overlay, real)
    _write_paths(_site(overlay, real), real, tree, checkout)
    _write_scripts(overlay / "bin", real, _own_scripts(tree))
    (overlay / "stamp").write_text(_digest(overlay, real, wanted))


def installed(interpreter: Path) -> list[str]:
    """Return the paths that change when an interpreter, or what it has installed, does."""
    real = _probe(interpreter)
    return [real.base, *real.sites]


def needed_by(interpreter: Path, checkout: Path | None) -> list[Path]:
    """Return all that an overlay of this interpreter runs or imports outside its tree."""
    real = _probe(interpreter)
    sites = tuple((site, os.stat(site).st_mtime_ns) for site in real.sites)
    lines = ((file, line) for file in _path_files(real) for line in _lines(file))
    linked = [file.parent / line for file, line in lines if not line.startswith(_CODE)]
    linked += _editable(sites)
    foreign = (
        p for p in linked if not (checkout and p.resolve().is_relative_to(checkout.resolve()))
    )
    prefixes = (Path(p, "lib") if p.endswith("/.local") else Path(p) for p in real.prefixes)
    return [interpreter, *prefixes, *map(Path, (real.base, *real.sites, *real.scripts)), *foreign]


@functools.lru_cache(maxsize=64)
def _editable(sites: tuple[tuple[str, int], ...]) -> list[Path]:
    return [source for _, source, editable in from_folders([s for s, _ in sites]) if editable]


def repoint(content: bytes, old: Path, new: Path) -> bytes:
    """Return `content` with each path at or below `old` moved to `new`."""
    whole_name = rb"(?<![\w.])%b(?![\w.+@~\x80-\xff-])" % re.escape(os.fsencode(old))
    return re.sub(whole_name, lambda _: os.fsencode(new), content)


def _digest(overlay: Path, real: _Real, wanted: object) -> str:
    """Changes when something is installed, in the real environment or by a check in the overlay."""
    watched = [__file__, real.base, *real.sites, *real.scripts, *map(str, _path_files(real))]
    times = [os.stat(path).st_mtime_ns for path in watched if os.path.exists(path)]
    ours = {*os.listdir(_site(overlay, real)), *os.listdir(overlay / "bin")} - {"__pycache__"}
    return hashlib.sha256(json.dumps([wanted, times, sorted(ours)]).encode()).hexdigest()


def _probe(interpreter: Path, walls: tuple[str, ...] = ()) -> _Real:
    settings = interpreter.parent.parent / "pyvenv.cfg"
    times = (os.stat(path).st_ctime_ns for path in (interpreter, settings) if path.exists())
    return _ask(interpreter, walls, *times)


@functools.lru_cache(maxsize=64)
def _ask(interpreter: Path, walls: tuple[str, ...], *_times: int) -> _Real:
    try:
        done = subprocess.run(
            [*walls, interpreter, "-E", "-c", _PROBE],
            env={} if walls else None,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            cwd="/",
            timeout=60,
        )
        if done.returncode == 0:
            return _Real(**json.loads(done.stdout.rstrip().rpartition(b"\n")[2]))
        cause = done.stderr.decode(errors="replace").strip()[-300:] or f"exit {done.returncode}"
    except (OSError, ValueError, TypeError, subprocess.TimeoutExpired) as error:
        cause = str(error)
    raise InterpreterError(f"{interpreter} does not run as a Python interpreter: {cause}")


def _site(overlay: Path, real: _Real) -> Path:
    return overlay / "lib" / real.library / "site-packages"


def _write_environment(overlay: Path, real: _Real) -> None:
    _site(overlay, real).mkdir(parents=True)
    (overlay / "bin").mkdir()
    for name in {"python", "python3", real.library}:
        (overlay / "bin" / name).symlink_to(real.base)
    home = f"home = {os.path.dirname(real.base)}\ninclude-system-site-packages = false\n"
    (overlay / "pyvenv.cfg").write_bytes(os.fsencode(f"{home}version = {real.version}\n"))


def _path_files(real: _Real) -> list[Path]:
    return [
        Path(site, name)
        for site in real.sites
        for name in sorted(os.listdir(site))
        if name.endswith(".pth") and not name.startswith(".")
    ]


def _write_paths(site: Path, real: _Real, tree: Path, checkout: Path | None) -> None:
    """Write one .pth file: the tree, the real packages, then what the real .pth files say."""
    checkouts = {checkout.absolute(), checkout.resolve()} if checkout else set()
    # An environment may lie in the checkout. One around it, such as /usr, excuses nothing.
    apart = [p for p in map(Path, real.prefixes) if not any(c.is_relative_to(p) for c in checkouts)]
    exempt = [tree, site, *map(Path, real.sites), *apart]
    roots, folders, code = [], [*real.sites], []
    for file in _path_files(real):
        for line in _lines(file):
            if line.startswith(_CODE):
                code.append(os.fsdecode(_repoint_all(os.fsencode(line), checkouts, tree)))
                roots += _copy_finders(line, file.parent, site, checkouts, tree)
                continue
            folder = _moved(Path(os.path.abspath(file.parent / line)), checkouts, exempt, tree)
            (roots if folder.is_relative_to(tree) else folders).append(str(folder))
    if checkouts:
        shutil.copyfile(Path(__file__).with_name("strays.py"), site / "_landing_strays.py")
        watched = (sorted(map(str, checkouts)), list(map(str, exempt)), _copies(real, checkouts))
        code.append(f"import _landing_strays; _landing_strays.watch{watched!a}")
    for name, folder_in_tree in _namesakes(tree).items():
        (site / "own" / name).mkdir(parents=True)
        (site / "own" / name / "__init__.py").write_text(f"__path__ = [{folder_in_tree!a}]\n")
    paths = dict.fromkeys([str(site / "own"), *roots, *_source_roots(tree), *folders])
    (site / "landing.pth").write_bytes(os.fsencode("\n".join([*paths, *code, ""])))


def _copies(real: _Real, checkouts: set[Path]) -> list[str]:
    """Return the modules that were installed from the checkout as a copy, not as editable."""
    return sorted(
        str(file.locate())
        for package, source, is_editable in from_folders(real.sites)
        if not is_editable and any(map(source.is_relative_to, checkouts))
        for file in package.files or ()
        if file.suffix == ".py"
    )


def from_folders(sites: list[str]) -> Iterator[tuple[metadata.Distribution, Path, bool]]:
    """Yield each package that was installed from a folder, with that, and if it is editable."""
    for package in metadata.distributions(path=sites):
        with suppress(OSError, ValueError, KeyError):
            origin = json.loads(package.read_text("direct_url.json") or "{}")
            source = Path(unquote(urlsplit(origin["url"]).path), origin.get("subdirectory", ""))
            yield package, source, bool(origin["dir_info"].get("editable"))


def _lines(file: Path) -> Iterator[str]:
    for line in file.read_bytes().decode("utf-8-sig", "surrogateescape").splitlines():
        if line.strip() and not line.startswith("#"):
            yield line.rstrip()


def _moved(folder: Path, checkouts: set[Path], exempt: list[Path], tree: Path) -> Path:
    for spelling in (folder, folder.resolve()):
        for checkout in checkouts:
            if spelling.is_relative_to(checkout) and not any(map(spelling.is_relative_to, exempt)):
                return tree / spelling.relative_to(checkout)
    return folder


def _repoint_all(content: bytes, checkouts: set[Path], tree: Path) -> bytes:
    for checkout in checkouts:
        content = repoint(content, checkout, tree)
    return content


def _copy_finders(
    line: str, real_site: Path, site: Path, checkouts: set[Path], tree: Path
) -> list[str]:
    """Shadow each import hook that names the checkout, and return the source roots that it maps."""
    roots = []
    for module in re.findall(r"\bimport\s+(\w+)", line):
        if not (finder := real_site / f"{module}.py").is_file():
            continue
        original = finder.read_bytes()
        if (copy := _repoint_all(original, checkouts, tree)) != original:
            (site / finder.name).write_bytes(copy)
        # Type checkers cannot follow a hook, and it does not know the packages that a change adds.
        for name, target in re.findall(r"'(\w+)'[:,] '([^']+)'", os.fsdecode(copy)):
            mapped = Path(target.removesuffix(".py").removesuffix("/__init__"))
            if mapped.name == name and mapped.parent.is_relative_to(tree):
                roots.append(str(mapped.parent))
    return roots


def _source_roots(tree: Path) -> list[str]:
    src = tree / "src"
    is_root = src.is_dir() and not (src / "__init__.py").exists()
    return [str(src), str(tree)] if is_root else [str(tree)]


def _namesakes(tree: Path) -> dict[str, str]:
    """Return the tree's namespace packages that would lose to ours, were we installed beside it."""
    folders = (Path(root, name) for root in _source_roots(tree) for name in _OUR_PACKAGES)
    return {
        folder.name: str(folder)
        for folder in folders
        if not (folder / "__init__.py").exists() and any(folder.glob("*.py"))
    }


def _own_scripts(tree: Path) -> dict[str, str]:
    """Return the console scripts that the tree declares, which may differ from those installed."""
    try:
        project = tomllib.loads((tree / "pyproject.toml").read_text("utf-8-sig"))["project"]
        return {
            name: target.replace(" ", "")
            for name, target in project["scripts"].items()
            if re.fullmatch(r"\w[\w.+-]*", name) and re.fullmatch(r"[\w.]+ ?: ?[\w.]+", target)
        }
    except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return {}  # Judging a manifest is the job of the project's own tools.


def _write_scripts(folder: Path, real: _Real, own: Mapping[str, str]) -> None:
    for name, target in own.items():
        module, _, function = target.partition(":")
        program = (
            f"import sys; sys.argv[0] = {name!r}; sys.path[:] = filter(None, sys.path); "
            f"from {module} import {function.partition('.')[0]}; sys.exit({function}())"
        )
        _write_shim(folder / name, "-c", program)
    for scripts in filter(os.path.isdir, real.scripts):
        for script in Path(scripts).iterdir():
            shim = folder / script.name
            runs = script.is_file() and os.access(script, os.R_OK | os.X_OK)
            if os.path.lexists(shim) or not runs:
                continue
            with script.open("rb") as file:
                if _PYTHON_SCRIPT.match(file.read(1024)):
                    _write_shim(shim, str(script))
                elif real.virtual:
                    shim.symlink_to(script)


def _write_shim(shim: Path, *arguments: str) -> None:
    if not os.path.lexists(shim):
        command = shlex.join([str(shim.with_name("python")), *arguments])
        shim.write_bytes(os.fsencode(f'#!/bin/sh\nexec {command} "$@"\n'))
        shim.chmod(0o755)
