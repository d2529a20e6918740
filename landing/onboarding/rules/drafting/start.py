"""What starts the process: what the project runs or tells people to, else what has a main."""

import json
import re
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from affected_tests import places
from affected_tests.documents import table
from affected_tests.paths import join, name_of, parent
from landing.onboarding.rules.drafting.packages import Package
from landing.onboarding.rules.drafting.survey import Survey, inside, is_aside

Words = tuple[str, ...]

_DOCKERFILES = ("**/Dockerfile*", "**/*.Dockerfile", "**/Containerfile", "!.*/**")
_COMPOSE = ("*compose*.yml", "*compose*.yaml")
_UNITS = ("Procfile", "**/*.service")
_UNIT_COMMAND = re.compile(r"^(?:ExecStart=|(?:web|worker|bot):)(.*)", re.MULTILINE)
_SHOWN = re.compile(
    r"^ *```[^\n]*\n(.*?)^ *```|`([^`\n]+)`|\b(python3? [\w./-]+\.py)\b", re.MULTILINE | re.DOTALL
)
_LAUNCHER = re.compile(
    r"(?:(?:\$|exec|env|sudo|\w+=\S*|\S*(?:tini|dumb-init)(?: --)?|(?:\S*/)?(?:ba)?sh(?= \S+\.sh)"
    r"|\S*(?:uv|poetry|pdm|pipenv) run(?: --[\w-]+)*) +)*"
)
_UPKEEP = (
    r"init|setup|install|onboard\w*|login|configure|tests?|lint|build|migrate|update|release"
    r"|deploy|doctor|demo|bench|eval"
)
_CHORE_PROGRAM = re.compile(rf"(?:^|[\W_])(?:{_UPKEEP}|^dev$)(?:$|[\W_])")
_CHORE_ARGUMENT = re.compile(
    rf"-*(?:{_UPKEEP}|status|stop|restart|logs|help|version|list|chat|repl|tui|dev|watch"
    r"|background|detach)(?::.*)?|config|.*:watch|.* .*"
)
_SERVES = re.compile(
    r"(?:^|[\W_])(?:serve|server|gateway|start|daemon|run|up|bot|launch\w*)(?:$|[\W_])"
)
_WEB_SERVERS = ("uvicorn", "gunicorn", "hypercorn", "granian")
_USUAL_NAMES = ("main", "agent", "app", "bot", "run", "server")
_HEALTH = re.compile(r"(?is)healthcheck.{0,300}?http://(?:localhost|127\.0\.0\.1)(:\d+[\w/.-]*)")


@dataclass(frozen=True)
class Start:
    command: Words
    source: str
    """The file that shows it."""


def start_of(survey: Survey, home: str | None, root: Package | None) -> Start | None:
    """`home` is the Python project's folder, and `root` the package at the root."""
    programs = _Programs(survey, home or "", root)
    shown = [
        (rank, Start(command, source))
        for rank, source, line in _lines(survey)
        for command in programs.run_by(line, parent(source))
        if not _is_chore(command)
    ]
    votes = Counter(start.command for _, start in shown)

    def doubt(rank: int, command: Words) -> tuple[int, ...]:
        return rank, not _serves(command), -votes[command], len(command)

    shown.sort(key=lambda each: doubt(each[0], each[1].command))
    stated = (start for rank, start in shown if not _may_be_a_tool(rank, start.command))
    likely = (start for start in programs.likely() if not _is_chore(start.command))
    return next(stated, None) or next(likely, None)


def health_url(survey: Survey) -> str | None:
    found = (_HEALTH.search(survey.text(p)) for p in survey.matching(*_DOCKERFILES, *_COMPOSE))
    return next((f"http://127.0.0.1{each[1]}" for each in found if each), None)


def _serves(command: Words) -> bool:
    return any(_SERVES.search(word) for word in command[1:] if word != "run")


def _may_be_a_tool(rank: int, command: Words) -> bool:
    """A manual also shows the scripts with which people look after the project."""
    is_apart = any(places.is_aside(word) or "tools/" in word for word in command[:2])
    is_doubtful = rank > 1 or command[0] in ("npm", "bun")
    return rank > 0 and (is_apart or (is_doubtful and not _serves(command)))


def _is_chore(command: Words) -> bool:
    """Whether it ends by itself, leaves the foreground, or needs a person."""
    programs = [command[0], *(word for word in command[1:2] if "." in word)]
    blanks = (word for before, word in pairwise(command) if word.isupper() and before[:1] != "-")
    is_chore = any(map(_CHORE_PROGRAM.search, programs)) or any(blanks)
    return is_chore or any(map(_CHORE_ARGUMENT.fullmatch, command[1:]))


def _lines(survey: Survey) -> Iterator[tuple[int, str, str]]:
    """Command lines, each with its file and a rank: what is deployed beats what is described."""
    services = [
        _spelled(table(service).get("command"))
        for path in survey.matching(*_COMPOSE)
        for service in table(survey.document(path), "services").values()
    ]
    for path in (path for path in survey.matching(*_DOCKERFILES) if not is_aside(path)):
        text = survey.text(path).replace("\\\n", " ")
        last = dict(re.findall(r"^(ENTRYPOINT|CMD) +(.*)", text, re.MULTILINE))
        for arguments in (_spelled(last.get("CMD")), *filter(None, services)):
            yield 0, path, f"{_spelled(last.get('ENTRYPOINT'))} {arguments}"
    for path in (path for path in survey.matching(*_UNITS) if not is_aside(path)):
        yield from ((0, path, line) for line in _UNIT_COMMAND.findall(survey.text(path)))
    for path in survey.matching("*.md", "*.rst", "README", "!CHANGE*"):
        for found in _SHOWN.findall(survey.text(path)):
            lines = re.split(r"\n|&&", "".join(found).replace("\\\n", " "))
            yield from ((1 if path.upper().startswith("README") else 2, path, x) for x in lines)


def _spelled(command: object) -> str:
    """Docker takes a command as a line, or as a list."""
    if isinstance(command, str) and command.startswith("["):
        try:
            command = json.loads(command)
        except ValueError:
            return ""
    if isinstance(command, list):
        words = list(map(str, command))
        return words[-1] if words[1:2] == ["-c"] else shlex.join(words)
    return command if isinstance(command, str) else ""


def _words(line: str) -> list[str]:
    """The program and its arguments, as far as they need no shell and hold no blank to fill in."""
    try:
        words = shlex.split(_LAUNCHER.sub("", line.strip(), count=1), comments=True)
    except ValueError:
        return []
    words = [word for word in words if word != "--reload"]  # The lane does the restarting.
    for index, word in enumerate(words):
        if re.search(r"[$<>|&;\[]|\.\.\.", word) or not word.isprintable():
            return words[: index - (words[index - 1].startswith("-") and word[0] in "$<")]
    return words


class _Programs:
    """Those that the repository holds."""

    def __init__(self, survey: Survey, home: str, root: Package | None) -> None:
        self._survey, self._home, self._root = survey, home, root
        manifest = survey.document("pyproject.toml")
        scripts = table(manifest, "project", "scripts") | table(
            manifest, "tool", "poetry", "scripts"
        )
        self._scripts = list(filter(str.isprintable, scripts))

    def run_by(self, line: str, folder: str, follow: bool = True) -> Iterator[Words]:
        """The line as a release would run it, if it runs a program of this repository."""
        program, *rest = _words(line) or [""]
        name = name_of(program)
        if name.endswith(".sh") and follow:
            for script in self._survey.called(name)[:1]:
                lines = self._survey.text(script).replace("\\\n", " ").strip().splitlines()
                for last in {*lines[-1:], *(x for x in lines if x.lstrip().startswith("exec "))}:
                    yield from self.run_by(last.replace('"$@"', shlex.join(rest)), folder, False)
        elif re.fullmatch(r"python[\d.]*", name):
            yield from self._python([word for word in rest if word != "-u"], folder)
        elif name.endswith(".py") and program.startswith(("/", "./")):
            yield from self._python([program, *rest], folder)
        elif name in self._scripts or (name in _WEB_SERVERS and self._names_an_app(rest)):
            yield (name, *rest)
        elif name in ("npm", "pnpm", "yarn", "bun") and self._root:
            script = next((word for word in rest if word != "run"), "")
            yield from [self._root.run(script)] * (script in self._root.scripts)
        elif name == "node" and rest and self._root:
            file = self._file(rest[0], folder) or rest[0]
            is_ours = file in self._survey.files or file.startswith(("dist/", "build/"))
            yield from [(name, file, *rest[1:])] * is_ours

    def likely(self) -> Iterator[Start]:
        survey = self._survey
        yield from (Start((name,), "pyproject.toml") for name in self._scripts)
        for path in survey.matching("*/__main__.py", "src/*/__main__.py"):
            yield Start(("python", "-m", parent(path).removeprefix("src/")), path)
        if root := self._root:
            names = sorted(filter(_SERVES.fullmatch, root.scripts), key="start".__ne__)
            yield from (Start(root.run(name), "package.json") for name in names)
        files = survey.matching(inside(self._home, "*.py"))
        usual = [inside(self._home, f"{name}.py") for name in _USUAL_NAMES]
        named = [path for path in files if _SERVES.search(path)]
        for path in (path for path in (*usual, *named) if _has_a_main(survey.text(path))):
            yield Start(("python", path), path)

    def _python(self, words: Sequence[str], folder: str) -> Iterator[Words]:
        if len(words) > 1 and words[0] == "-m":
            is_server = words[1] in _WEB_SERVERS and self._names_an_app(words[2:])
            if is_server or self._is_module(words[1], "__main__"):
                yield ("python", *words)
        elif words and (file := self._file(words[0], folder)) and not is_aside(file):
            yield ("python", file, *words[1:])

    def _names_an_app(self, words: Sequence[str]) -> bool:
        return any(self._is_module(w.partition(":")[0], "__init__") for w in words if ":" in w)

    def _is_module(self, name: str, in_a_package: str) -> bool:
        stems = (root + name.replace(".", "/") for root in ("", "src/"))
        files = (stem + end for stem in stems for end in (".py", f"/{in_a_package}.py"))
        return any(file in self._survey.files for file in files)

    def _file(self, path: str, folder: str) -> str | None:
        """An image has the repository in some folder, such as /app."""
        parts = path.split("/")
        tails = ["/".join(parts[n:]) for n in range(len(parts))] if path[:1] == "/" else [path]
        found = (join(start, tail) for tail in tails for start in (folder, "", self._home))
        return next((file for file in found if file in self._survey.files), None)


def _has_a_main(text: str) -> bool:
    """Whether running the file does more than define things."""
    last = re.findall(r"^[^\s#)\]}].*", text, re.MULTILINE)[-1:]
    runs = re.compile(r"(?:while|with|except|finally)\b|[\w.]+\(")
    return "\nif __name__ ==" in f"\n{text}" or any(map(runs.match, last))
