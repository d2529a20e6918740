"""What a check may see of the lane's environment, and which of it is kept out of logs."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from deploy.runtime import env_files, masking, python
from deploy.runtime.setup import outside_interpreter
from landing.model.jobs import Job
from landing.policy.tables import Check

_STATED = {"CI": "true", "NO_COLOR": "1", "TERM": "dumb", "PYTHONUNBUFFERED": "1"}
_INHERITED = re.compile(r"LANG|LC_ALL|LC_CTYPE|TZ|USER|LOGNAME")
_FOR_INSTALLERS = re.compile(
    r"HOME|TMPDIR|XDG_(CACHE|CONFIG|DATA)_HOME|(HTTPS?|ALL|NO)_PROXY|SSL_CERT_(FILE|DIR)"
    r"|\w+_CA_(BUNDLE|CERTS)|GIT_SSL_CAINFO|(PIP|UV|POETRY|NPM_CONFIG|YARN|PNPM|COREPACK)_\w+",
    re.IGNORECASE,
)


def for_setup(lane: Mapping[str, str], checkout: Path | None, tree: Path) -> dict[str, str]:
    """Installers need their registries, proxies and caches, so set-up keeps the real HOME."""
    env = _base(lane) | _installers(lane)
    return env | {"PATH": _path_for(tree, env["PATH"], checkout)}


def for_check(
    check: Check,
    lane: Mapping[str, str],
    checkout: Path | None,
    tree: Path,
    state: Path,
    temp: Path,
) -> dict[str, str]:
    added = _added(check, lane)
    private = {"HOME": str(temp / "home"), "TMPDIR": str(temp / "tmp")}
    env = _base(lane) | private | added
    tools = [str(modules / ".bin") for modules in node_modules(tree, check.cwd)]
    env["PATH"] = os.pathsep.join([*tools, _path_for(tree, env["PATH"], checkout)])
    asked_for = {name: value for name, value in added.items() if name != "PATH"}
    return python.activate(state, env) | asked_for


def node_modules(tree: Path, cwd: str) -> list[Path]:
    """Return the node_modules folders that Node would search from `cwd`, nearest first."""
    folders = (tree / folder / "node_modules" for folder in (Path(cwd), *Path(cwd).parents))
    return [folder for folder in folders if folder.is_dir()]


def secrets(check: Check, lane: Mapping[str, str], home: Path) -> list[str]:
    """Return the texts to mask: every passed value, and any other that looks like a secret."""
    found = masking.secrets_in(_installers(lane) | _added(check, lane), also=check.pass_env)
    for file in env_files.find([home / "shared"]):  # The check may load the checkout's own.
        found += masking.secrets_in(env_files.read(file))
    return found


def digest(job: Job, lane: Mapping[str, str], checkout: Path | None) -> str:
    """Return a digest of the variables, installed packages and programs that a job would get."""
    variables = _base(lane) | _added(job.check, lane)
    interpreter = outside_interpreter(job.setup, job.interpreter, checkout, variables["PATH"])
    programs = ["node", job.check.run[0] if isinstance(job.check.run, tuple) else "sh"]
    watched = [
        *(python.installed(interpreter) if interpreter else ()),
        *(shutil.which(program, path=variables["PATH"]) for program in programs),
        *variables["PATH"].split(os.pathsep),  # Installing a program touches its folder.
    ]
    times = [(path, os.stat(path).st_mtime_ns) for path in watched if path and os.path.exists(path)]
    return hashlib.sha256(json.dumps([sorted(variables.items()), times]).encode()).hexdigest()


def _base(lane: Mapping[str, str]) -> dict[str, str]:
    inherited = {name: value for name, value in lane.items() if _INHERITED.fullmatch(name)}
    return _STATED | inherited | {"PATH": lane.get("PATH", os.defpath)}


def _installers(lane: Mapping[str, str]) -> dict[str, str]:
    found = {name: value for name, value in lane.items() if _FOR_INSTALLERS.fullmatch(name)}
    found.pop("UV_PROJECT_ENVIRONMENT", None)  # It would have uv install outside the tree.
    return found


def _path_for(tree: Path, path: str, checkout: Path | None) -> str:
    """Return PATH with the tree's own programs in place of the checkout's."""
    folders = []
    for folder in map(Path, filter(None, path.split(os.pathsep))):
        if checkout and folder.is_relative_to(checkout):
            own = tree / folder.relative_to(checkout)
            folders.append(own if own.is_dir() or "node_modules" in own.parts[-2:] else folder)
        else:
            folders.append(folder)
    return os.pathsep.join(map(str, folders))


def _added(check: Check, lane: Mapping[str, str]) -> dict[str, str]:
    return check.env | {name: lane[name] for name in check.pass_env if name in lane}
