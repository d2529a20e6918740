"""Changes that select every test, whatever refers to them."""

from collections.abc import Iterable, Iterator, Sequence

from affected_tests import places
from affected_tests.globs import matcher
from affected_tests.languages import LANGUAGES
from affected_tests.trees import Tree, submodules
from affected_tests.versions import only_bumps_version

_is_listed = matcher(
    [
        *("landing.toml", "**/migrations/**", "**/.gitattributes", ".gitmodules", ".tool-versions"),
        *("**/.env", "**/.env.test*", "**/Cargo.toml", "**/Cargo.lock", "**/go.mod", "**/go.sum"),
        *(pattern for language in LANGUAGES for pattern in language.foundations),
    ]
)


def among(
    changed: Iterable[str], base: Tree, head: Tree, declared: Sequence[str]
) -> Iterator[tuple[str, str]]:
    """Yield each foundation among the changed paths, with the reason."""
    is_declared, nested = matcher(declared), submodules(base) | submodules(head)
    for path in changed:
        if is_declared(path) or (is_built_in(path, head) and not _is_bump(path, base, head)):
            yield path, f"{path} is a foundation"
        elif path in nested:
            yield path, f"{path} is a submodule"
        elif places.is_unreadable_code(path):
            yield path, f"{path} is in a language that the selector cannot read"


def is_built_in(path: str, head: Tree) -> bool:
    if path.endswith("/setup.py") and path.replace("/setup.py", "/__init__.py") in head.files():
        return "migrations/" in path  # in a package, it is a module like any other
    return _is_listed(path)


def _is_bump(path: str, base: Tree, head: Tree) -> bool:
    if path not in base.files() or path not in head.files():
        return False
    old, new = (dict(tree.read([path]))[path] for tree in (base, head))
    return old != new and only_bumps_version(path, old, new)
