"""The paths that hold the process's state, from what git is told to ignore."""

import re
from collections.abc import Iterator

from affected_tests.globs import matcher
from affected_tests.paths import join, name_of, parent, suffix_of, within
from deploy.model.spec import is_under
from landing.onboarding.rules.drafting.survey import Survey, is_aside
from landing.onboarding.rules.drafting.usage import Usage, is_code

_GENERATED = re.compile(
    r"(?:^|/)(?:__py\w+__|node_modules|\.(?:.*[-_])?cache|\.?venv|env|ENV|\.git|\.coverage.*"
    r"|_?build|s?dist|out|target|site|lib(?:64)?|wheels|htmlcov|coverage|\.next|_version\.py"
    r"|[^/]*(?:\.(?:egg-info|pyc|pid|sock|lock|tmp|tsbuildinfo)|-(?:wal|shm|journal)))(?:/|$)"
)
_STATE = ("data", "store", "state", "logs", "memory", "sessions", "workspace")
_SETTINGS = (".json", ".jsonl", ".yaml", ".yml", ".toml", ".ini", ".db", ".sqlite", ".sqlite3")
_ALL_BELOW = re.compile(r"(?:(?:^|/)\*+)*/?$")
_BUILD_SETTINGS = ("**/*.config.*", "**/tsconfig*.json", "**/package.json", "!**/node_modules/**")
_is_env_file = matcher(["**/.env", "**/.env.*", "**/*.env"])


def is_generated(path: str) -> bool:
    """Whether a tool makes it anew. In `shared`, an old copy would hide each release's own."""
    return _GENERATED.search(path) is not None


def shared(survey: Survey, process: Usage) -> list[str]:
    """Folders end with a slash."""
    builds = "\n".join(map(survey.text, survey.matching(*_BUILD_SETTINGS)))
    outputs = re.findall(r"""(?i)(?:out-?dir|dist-?dir|output)\W[^"'\n]*["' ]([\w./-]+)""", builds)
    built = {name_of(output.rstrip("/")) for output in outputs}
    present = set(_present(survey))

    def is_state(entry: str) -> bool:
        path = entry.rstrip("/")
        name, tracked = name_of(path), [file for file in survey.files if within(file, path)]
        if is_generated(path) or is_aside(entry) or name in built or path in survey.files:
            return False
        if any(map(is_code, tracked)):  # A commit to a shared file does not reach the process.
            return False
        if entry in present:
            is_plain = entry.endswith(("/", *_SETTINGS)) and not name.startswith(".")
            return is_plain or is_code(path) or _is_env_file(path) or bool(process.naming(name))
        if tracked or name in _STATE or path == ".env":
            return True
        within_it = re.compile(rf"""["'`](?:\./)?{re.escape(path)}/\w""")
        return not is_code(path) and bool(process.naming(path) or process.first_with(within_it))

    found: list[str] = []
    candidates = {*_declared(survey), *present}
    for entry in sorted(candidates):  # A folder comes before what it holds.
        is_covered = f"{entry}/" in candidates or any(is_under(entry, each) for each in found)
        if not is_covered and is_state(entry):
            found.append(entry)
    return found


def _present(survey: Survey) -> Iterator[str]:
    """Git also lists a folder that holds nothing but ignored files, such as bytecode."""
    for entry in survey.ignored:
        if entry.isprintable() and "*" not in entry and not is_generated(entry):
            below = survey.ignored if entry.endswith("/") else ()
            inner = [each for each in below if each != entry and each.startswith(entry)]
            if not (inner and all(map(is_generated, inner))):
                yield entry


def _declared(survey: Survey) -> Iterator[str]:
    """The ignored paths that are spelled out: `usr`, `/usr/`, `usr/*` and `usr/**`."""
    for file in survey.called(".gitignore"):
        for line in map(str.strip, survey.text(file).splitlines()):
            stem = _ALL_BELOW.sub("", line.replace("**/.env", ".env"), count=1)
            if not line or re.search(r"^[#!~]|[*?\[\\]|\.\.", stem) or not stem.isprintable():
                continue
            if not (path := join(parent(file), stem)):
                continue
            holds_files = any(each.startswith(f"{path}/") for each in survey.files)
            if not line.endswith(stem) or not stem or holds_files or name_of(path) in _STATE:
                yield f"{path}/"
            elif _is_env_file(path) or suffix_of(name_of(path).lstrip(".")):
                yield path  # Any other may be a file or a folder.
