"""Looking a repository over, for its first policy. None of its code is run."""

import os
import shutil
import sys
from collections.abc import Iterator
from functools import cache
from importlib.machinery import PathFinder
from pathlib import Path
from typing import TYPE_CHECKING

from deploy.runtime import python, sandbox
from landing.git.gateway import Git
from landing.lane.manifest import Manifest
from landing.onboarding.rules.drafting.draft import draft
from landing.onboarding.rules.drafting.sections import render
from landing.onboarding.rules.drafting.survey import CODE, Interpreter, Sources, Survey

if TYPE_CHECKING:
    from affected_tests import Selector, Tree


def draft_policy(manifest: Manifest, commit: str) -> tuple[str, tuple[str, ...]]:
    """The text of a policy for the commit, and a sentence for each thing that was guessed."""
    sections = draft(_survey(manifest, commit))
    return render(sections), tuple(section.summary for section in sections)


def sources_of(tree: "Tree", selector: "Selector") -> Sources:
    from affected_tests import Settings

    @cache
    def code() -> dict[str, bytes]:
        return dict(tree.read([path for path in tree.files() if path.endswith(CODE)]))

    @cache
    def text(path: str) -> str:
        if path not in tree.files():
            return ""
        content = (code() if path.endswith(CODE) else dict(tree.read([path]))).get(path, b"")
        return content.decode("utf-8-sig", "replace").replace("\r\n", "\n")

    return Sources(
        files=tree.files(),
        text=text,
        tests=lambda runner, cwd: selector.tests(Settings(runner=runner, cwd=cwd)),
        imports=selector.imports,
        reached_by=selector.reached_by,
    )


def _survey(manifest: Manifest, commit: str) -> Survey:
    from affected_tests import GitTree, Selector

    tree = GitTree(manifest.repository, commit)
    return Survey(
        **vars(sources_of(tree, Selector(tree, tree, manifest.cache / "selection"))),
        ignored=_ignored(manifest.folder),
        on_path=lambda program: shutil.which(program) is not None,
        interpreters=list(_interpreters(manifest.folder)),
        spare=_interpreter(Path(sys.executable), sys.executable, "Landing Lane's own Python"),
        no_sandbox=sandbox.obstacle(),
    )


def _ignored(checkout: Path) -> list[str]:
    asked = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    found = Git(checkout).run(*asked).records
    return [path for path in found if not os.path.exists(checkout / path / "pyvenv.cfg")]


def _interpreters(checkout: Path) -> Iterator[Interpreter]:
    for depth in ("*", "*/*"):
        for settings in sorted(checkout.glob(f"{depth}/pyvenv.cfg")):
            folder = str(settings.parent.relative_to(checkout))
            if settings.parent.name in (".venv", "venv", "env") and folder.isprintable():
                path = f"{folder}/bin/python"
                named = None if path == python.DEFAULT_INTERPRETER else path
                yield _interpreter(checkout / path, named, folder, dedicated=True)
    if found := python.find_interpreter(None, None, os.environ.get("PATH", os.defpath)):
        # The lane may be started from a shell in which that environment is not active.
        is_virtual = (found.parent.parent / "pyvenv.cfg").exists()
        yield _interpreter(found, str(found) if is_virtual else None, "the python3 on PATH")


def _interpreter(file: Path, named: str | None, place: str, dedicated: bool = False) -> Interpreter:
    def has(module: str) -> bool:
        try:
            return PathFinder.find_spec(module, python.installed(file)) is not None
        except (python.InterpreterError, OSError):
            return False

    return Interpreter(named, place, has, dedicated)
