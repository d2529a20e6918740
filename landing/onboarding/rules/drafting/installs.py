"""The set-up step that gives each commit its own Python packages."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from affected_tests.documents import table
from landing.onboarding.rules.drafting.sections import Section
from landing.onboarding.rules.drafting.survey import Interpreter, Survey, inside

LOCKS = {
    "uv.lock": ("uv", "uv sync --frozen"),
    "poetry.lock": ("poetry", "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install"),
    "pdm.lock": ("pdm", "pdm sync"),
    "Pipfile.lock": (
        "pipenv",
        "PIPENV_VENV_IN_PROJECT=1 PIPENV_IGNORE_VIRTUALENVS=1 pipenv sync --dev",
    ),
}
_TOOLS = ("pytest", "mypy", "basedpyright", "ty")
_FOR_TESTS = ("requirements*dev*.txt", "requirements*test*.txt", "*-requirements.txt")


@dataclass(frozen=True)
class Install:
    run: str
    source: str
    """The file that names the packages."""
    names: str
    """Text in which each installed package is named."""
    obstacle: str | None

    def section(self, home: str) -> Section:
        step = {"run": self.run, "cwd": home, "inputs": (self.source,)}
        guess = (
            f"Each commit gets the packages of its own {self.source}, so a change can add one "
            "and a rollback takes it away. The first run needs the registry."
        )
        values = {**step, "outputs": (inside(home, ".venv"),)}
        return Section("[[setup]]", guess, values).unless(self.obstacle)

    def interpreter(self, home: str) -> Interpreter:
        path = f"{home}/.venv/bin/python" if home else None
        return Interpreter(path, "each commit's own .venv", lambda tool: named(tool, self.names))


def install_of(survey: Survey, home: str) -> Install | None:
    """In force where versions are locked, or where there is no environment to use instead."""
    manifest = survey.document(inside(home, "pyproject.toml"))
    needs = dependencies(survey, home)
    usable = next((each for each in survey.interpreters if _serves(each, needs)), None)
    instead = f"checks and releases share the packages of {usable.place}" if usable else None
    for name, (program, run) in LOCKS.items():
        if (lock := inside(home, name)) in survey.files and (manifest or program == "pipenv"):
            names = survey.text(lock)
            if program == "uv":
                run, names = _uv_sync(run, manifest)
            is_absent = instead and not survey.on_path(program)
            obstacle = f"{program} is not on PATH, so {instead}" if is_absent else None
            return Install(run, lock, names, obstacle)
    if not needs:
        return None
    unlocked = instead and f"there is no lock file, so {instead}"
    pip = "uv venv && uv pip" if survey.on_path("uv") else "python -m venv .venv && .venv/bin/pip"
    if (source := inside(home, "requirements.txt")) in survey.files:
        files = [source, *survey.matching(*(inside(home, glob) for glob in _FOR_TESTS))]
        wanted = [word for file in files for word in ("-r", file.rpartition("/")[2])]
        names = "\n".join(map(survey.text, files))
        is_pinned = all("==" in line for line in re.findall(r"^\w.*", survey.text(source), re.M))
        unlocked = None if is_pinned else unlocked
    else:
        extras, names = _with_tools(table(manifest, "project", "optional-dependencies"), "")
        source = inside(home, "pyproject.toml")
        wanted = ["-e", f".[{','.join(extras)}]" if extras else "."]
    return Install(
        f"{pip} install {shlex.join(wanted)} pytest", source, f"{names} pytest", unlocked
    )


def dependencies(survey: Survey, home: str) -> list[str]:
    manifest = survey.document(inside(home, "pyproject.toml"))
    stated = table(manifest, "project").get("dependencies")
    lines = [
        *map(str, stated if isinstance(stated, list) else ()),
        *table(manifest, "tool", "poetry", "dependencies"),
        *survey.text(inside(home, "requirements.txt")).splitlines(),
    ]
    return re.findall(r"^(?!pytest\b|python$)\w[\w-]*", "\n".join(lines), re.MULTILINE)


def _serves(interpreter: Interpreter, needs: Sequence[str]) -> bool:
    """Not every package is imported by its own name, so it is enough that most are found."""
    found = (interpreter.has(name.lower().replace("-", "_")) for name in needs)
    return interpreter.dedicated or (interpreter.has("pytest") and 2 * sum(found) >= len(needs))


def named(package: str, text: str) -> bool:
    return re.search(rf"(?<![\w.-]){re.escape(package)}(?![\w.-])", text) is not None


def _uv_sync(run: str, manifest: dict[str, object]) -> tuple[str, str]:
    """uv installs the group `dev` unasked. The checks' tools may be in another, or in an extra."""
    groups, settings = table(manifest, "dependency-groups"), table(manifest, "tool", "uv")
    usual = [table(manifest, "project").get("dependencies"), settings.get("dev-dependencies")]
    more, names = _with_tools(groups, str([*usual, groups.get("dev")]))
    extras, names = _with_tools(table(manifest, "project", "optional-dependencies"), names)
    options = [*(f"--group={group}" for group in more), *(f"--extra={name}" for name in extras)]
    options += ["--all-packages"] * ("workspace" in settings)
    run = " ".join([run, *map(shlex.quote, options)])
    return run + " && uv pip install pytest" * (not named("pytest", names)), f"{names} pytest"


def _with_tools(groups: dict[str, object], names: str) -> tuple[Sequence[str], str]:
    """The groups that add a tool to the packages in `names`, and what is named then."""
    chosen = []
    for group in sorted(groups, key=lambda name: not name.startswith(("dev", "test"))):
        if any(named(tool, str(groups[group])) and not named(tool, names) for tool in _TOOLS):
            chosen.append(group)
            names += str(groups[group])
    return chosen, names
