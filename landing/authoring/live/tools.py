"""Running the app's own compilers and formatter."""

import json
import os
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from deploy.runtime import process
from eventstore import codec
from landing.authoring.live.roots import packages
from landing.authoring.live.rules.frameworks import HTML, JSX, Dialect
from landing.authoring.live.rules.outline import Outline, of_html
from landing.authoring.live.rules.records import Roots
from landing.authoring.rules.files import saved_like
from landing.errors import SetupError

Call = tuple[str, Mapping[str, object]]
"""A function of compilers/main.mjs, and its arguments."""

_MAIN = Path(__file__).with_name("compilers") / "main.mjs"
_PATIENCE = 300
_FORMATTERS = {
    "biome": ("@biomejs/biome", ("biome.json*",), ("format", "--stdin-file-path")),
    "prettier": ("prettier", (".prettierrc*", "prettier.config.*"), ("--stdin-filepath",)),
}
"""For each program: its package, its configs, and what goes before the file's name."""


def call(app: Path, calls: Sequence[Call]) -> list[dict[str, Any]]:
    """Make the calls in one process. One that fails gives `{"error": why}`."""
    if not calls:
        return []
    if shutil.which("node") is None:
        raise SetupError("node-missing", "node is not on PATH.", "Use the dev server's Node.js.")
    output, complaint = _run(("node", str(_MAIN)), app, codec.dumps(calls))
    if output is None:
        how = f"Install the packages of {app}. Svelte must be version 5 or newer."
        raise SetupError("compiler-missing", f"The app's compiler did not run: {complaint}", how)
    results: list[dict[str, Any]] = json.loads(output)
    return results


def outlines(
    app: Path, sources: Sequence[tuple[Dialect, str]], more: Sequence[Call] = ()
) -> tuple[list[Outline], list[dict[str, Any]]]:
    """An outline of each source, and the results of `more`, which share its process."""
    from landing.authoring.live.rules.jsx import of_jsx

    ours = {JSX: of_jsx, HTML: of_html}
    theirs = [(f"{d.name}.outline", {"source": text}) for d, text in sources if d not in ours]
    results = iter(call(app, [*theirs, *more]))
    found = [ours[d](text) if d in ours else Outline(**next(results)) for d, text in sources]
    return found, list(results)


def formatted(roots: Roots, path: str, text: str) -> tuple[str, str | None]:
    """The text as the project's formatter leaves it, and a note if it has one that failed."""
    file, used = roots.repository / path, packages(roots.app, roots.repository)
    folders = [each for each in file.parents if each.is_relative_to(roots.repository)]
    for name, (package, configs, arguments) in _FORMATTERS.items():
        homes = [each for each in folders if any(any(each.glob(config)) for config in configs)]
        installed = (each / "node_modules/.bin" / name for each in (roots.app, *file.parents))
        if (homes or package in used) and (program := next(filter(Path.exists, installed), None)):
            command = (str(program), *arguments, str(file))
            output, complaint = _run(command, homes[0] if homes else roots.app, text)
            if not output:
                return text, f"{name} did not format {path}: {complaint}"
            return saved_like(text, output) or text, None
    return text, None


def _run(command: Sequence[str], cwd: Path, given: str) -> tuple[str | None, str]:
    """The output, or None and a complaint."""
    with tempfile.TemporaryDirectory(prefix="landing-live-") as folder:
        stdin, stdout, log = (Path(folder, name) for name in ("in", "out", "log"))
        stdin.write_bytes(given.encode())
        ended = process.run(
            tuple(command),
            cwd=cwd,
            env=os.environ,
            log=log,
            stdin=stdin,
            stdout=stdout,
            timeout=_PATIENCE,
        )
        said = log.read_text("utf-8", "replace").strip().partition("\n")[0][:300]
        output = stdout.read_bytes().decode() if ended.ok else None
        return output, said or f"it {ended.describe()}."
