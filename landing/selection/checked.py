"""The files behind `{affected}`: those that changed, and those whose types they can alter."""

from collections.abc import Collection, Sequence

from affected_tests import Selector, Tree
from affected_tests.globs import matcher
from affected_tests.languages.python import PYTHON
from affected_tests.languages.python.interfaces import retyped
from affected_tests.languages.typescript import TYPESCRIPT
from affected_tests.paths import join, within
from affected_tests.places import among_tests
from affected_tests.trees import submodules
from landing.model.verification import Choice
from landing.policy.tables import POLICY_FILE, Check

_PYTHON, _SCRIPTS = (".py", ".pyi"), TYPESCRIPT.suffixes
_SETTINGS = {
    _PYTHON: (
        *(glob for glob in PYTHON.foundations if glob != "conftest.py"),
        *("**/*mypy.ini", "**/pyrightconfig.json", "**/ty.toml", "**/pyrefly.toml", "**/py.typed"),
    ),
    _SCRIPTS: (*TYPESCRIPT.foundations, "**/*.d.ts", "**/*.d.[cm]ts"),
}


def files_to_check(
    check: Check,
    changed: Sequence[str],
    widened: str | None,
    trees: tuple[Tree, Tree],
    selector: Selector,
) -> Choice:
    """With a reason for being `widened`, or if a setting changed, that is all of its files."""
    base, head = trees
    is_named = matcher(check.paths or ["**"])
    files = [
        path
        for path in sorted(head.files())
        if path.endswith((*_PYTHON, *_SCRIPTS)) and is_named(path) and within(path, join(check.cwd))
    ]
    kinds = [kind for kind in _SETTINGS if any(path.endswith(kind) for path in files)]
    is_setting = matcher([POLICY_FILE, *(glob for kind in kinds for glob in _SETTINGS[kind])])
    nested = submodules(base) | submodules(head)
    for path in changed:
        is_asked_for = path in check.paths and not path.endswith((*_PYTHON, *_SCRIPTS))
        if is_setting(path) or is_asked_for or path in nested:
            widened = widened or f"{path} may bear on every file"
    scripts = [path for path in changed if not path.endswith(_PYTHON)] if _SCRIPTS in kinds else []
    widened = widened or _declares_globals(scripts, trees)
    if widened:
        return Choice(why={path: (path,) for path in files}, total=len(files), widened=widened)
    why = selector.dependents(scripts, [path for path in files if path.endswith(_SCRIPTS)])
    if _PYTHON in kinds and (modules := [path for path in changed if path.endswith(_PYTHON)]):
        old = dict.fromkeys(modules, b"") | _sources(base, modules)
        has_tests = any(map(among_tests, files))  # If not, no change reaches it by way of one.
        python = [path for path in head.files() if path.endswith(_PYTHON)]
        new = _sources(head, [p for p in python if has_tests or p in old or not among_tests(p)])
        why |= {path: (path,) for path in retyped(old, new).intersection(files)}
    return Choice(why=why, total=len(files))


def _sources(tree: Tree, paths: Collection[str]) -> dict[str, bytes]:
    """None is empty, since that stands for a module which is not there."""
    present = [path for path in paths if path in tree.files()]
    return {path: source or b"\n" for path, source in tree.read(present)}


def _declares_globals(changed: Collection[str], trees: tuple[Tree, Tree]) -> str | None:
    for tree in trees:
        for path, source in _sources(tree, [p for p in changed if p.endswith(_SCRIPTS)]).items():
            is_module = b"import" in source or b"export" in source
            if not is_module or b"declare global" in source or b"declare module" in source:
                return f"{path} declares names for every file"
    return None
