"""Finding the app in a repository, and the manifest by which every command finds it again."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from deploy.model.text import clipped, listed
from eventstore import codec, locks
from landing.authoring.live.rules import frameworks
from landing.authoring.live.rules.records import Roots, Session
from landing.errors import SetupError
from landing.git.gateway import Git
from landing.git.repository import common_directory
from landing.lane.context import Lane

_CONTEXT = ("PRODUCT.md", "DESIGN.md")
_LONGEST_CONTEXT = 100_000


def state_of(lane: Lane) -> Path:
    return lane.manifest.home / "live"


def resolve(lane: Lane, target: Path) -> Roots:
    """`target` is the app, a file or folder in it, or a folder that holds only one app."""
    if not target.exists():
        raise SetupError("no-app", f"{target} does not exist.", "Give the app's folder.")
    folder = target.resolve() if target.is_dir() else target.resolve().parent
    top = Git(folder).run("rev-parse", "--show-toplevel", ok=None)
    is_ours = common_directory(folder) == lane.manifest.repository or lane.caller.separate_clone
    if top.code or not is_ours:
        how = "Run this in the app's repository, or name that with -C DIR."
        raise SetupError("no-app", f"{target} is in no checkout of this repository.", how)
    repository = Path(top.text).resolve()
    app = next(filter(_is_app, _upwards(folder, repository)), None) or _only_app_in(folder)
    configs = "\n".join(f"{file.name}\n{_text(file)}" for file in _configs(app))
    framework = frameworks.detect(configs, packages(app, repository), files_in(app))
    return Roots(
        repository=repository,
        app=app,
        context=_context_root(app, repository),
        state=state_of(lane),
        framework=framework.name,
    )


def context_of(roots: Roots) -> str:
    """Looked for at each request, so that an edit of it counts at once."""
    folder = _context_root(roots.app, roots.repository)
    files = [folder / name for name in _CONTEXT if folder and (folder / name).is_file()]
    return "\n\n".join(f"<!-- {f.name} -->\n{clipped(_text(f), _LONGEST_CONTEXT)}" for f in files)


def files_in(folder: Path) -> list[str]:
    """What git has there, or would add."""
    listing = Git(folder).run("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    return sorted({path for path in listing.records if "node_modules/" not in path})


def packages(app: Path, repository: Path) -> list[str]:
    return [name for folder in _upwards(app, repository) for name in _dependencies(folder)]


def read_session(state: Path) -> Session | None:
    try:
        return codec.loads(Session, (state / "manifest.json").read_bytes())
    except (FileNotFoundError, ValueError):
        return None


def write_session(session: Session) -> None:
    aside = session.roots.state / "manifest.part"
    aside.write_text(codec.dumps(session, indent=2) + "\n")
    aside.replace(aside.with_suffix(".json"))


def running(state: Path) -> Session | None:
    return read_session(state) if locks.is_taken(state / "running.lock") else None


def own(state: Path, patience: float) -> BinaryIO | None:
    """The sole right to inject or to sweep. A helper has it for as long as it lives."""
    state.mkdir(parents=True, exist_ok=True)
    return locks.take(state / "owner.lock", patience)


def _upwards(folder: Path, top: Path) -> list[Path]:
    return [each for each in (folder, *folder.parents) if each.is_relative_to(top)]


def _is_app(folder: Path) -> bool:
    """Vite and Next need no config, so a page beside their package does as well."""
    pages = {"vite": ["index.html"], "next": ["app", "src/app", "pages", "src/pages"]}
    wanted = (page for name in _dependencies(folder) for page in pages.get(name, ()))
    return bool(_configs(folder)) or any((folder / page).exists() for page in wanted)


def _only_app_in(folder: Path) -> Path:
    signs = re.compile(rf"(.*/)?({frameworks.CONFIG.pattern}|package\.json)")
    folders = {(folder / path).parent for path in files_in(folder) if signs.fullmatch(path)}
    apps = sorted(filter(_is_app, folders))
    if not apps:
        message = f"No config of Vite, SvelteKit or Next is in, above or below {folder}."
        raise SetupError("no-app", message, "Give the app's folder: `landing live DIR --url URL`.")
    if len(apps) > 1:
        message = f"There are several apps: {listed([a.relative_to(folder) for a in apps], 8)}."
        raise SetupError("several-apps", message, "Name one: `landing live DIR --url URL`.")
    return apps[0]


def _configs(folder: Path) -> list[Path]:
    return sorted(f for f in folder.glob("*.config.*") if frameworks.CONFIG.fullmatch(f.name))


def _dependencies(folder: Path) -> list[str]:
    with suppress(OSError, ValueError, TypeError, AttributeError):
        package = json.loads((folder / "package.json").read_bytes())
        return [*package.get("dependencies", ()), *package.get("devDependencies", ())]
    return []


def _context_root(app: Path, repository: Path) -> Path | None:
    found = (f for f in _upwards(app, repository) for name in _CONTEXT if (f / name).is_file())
    return next(found, None)


def _text(file: Path) -> str:
    return file.read_text("utf-8-sig", "replace")
