"""What importing a module imports in its turn, by the top levels alone."""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from affected_tests.evidence.outline import Outline
from affected_tests.paths import ancestors, join, name_of, parent, within


class Loading:
    """A module is its path. One from outside the project is `name:` and its dotted name."""

    def __init__(self, files: Iterable[str], outline_of: Callable[[str], Outline]) -> None:
        self._files, self._outline_of = {f for f in files if f.endswith(".py")}, outline_of
        self._direct: dict[str, set[str]] = {}

    def targets(self, path: str, specs: Iterable[str]) -> set[str]:
        """Its own packages are left out unless they are named: they were there before it."""
        found = set()
        for spec in specs:
            for target in self._resolve(path, spec):
                packages = (up for up in ancestors(target) if not within(path, up))
                found |= {target, *self._files.intersection(f"{up}/__init__.py" for up in packages)}
        return found

    def closure(self, modules: Iterable[str]) -> set[str]:
        pending = list(modules)
        found = set(pending)
        for path in pending:
            if path in self._files and path not in self._direct:
                self._direct[path] = self.targets(path, self._outline_of(path).imports)
            pending += (fresh := self._direct.get(path, set()) - found)
            found |= fresh
        return found

    def _resolve(self, path: str, spec: str) -> Iterator[str]:
        dotted, _, member = spec.partition(":")
        module = dotted.lstrip(".")
        level, top = len(dotted) - len(module), module.partition(".")[0]
        roots = [join(path, *[".."] * level)] if level else self._roots.get(top, [])
        for stem in (join(root, module.replace(".", "/")) for root in roots):
            inner = self._files_of(join(stem, member)) if member else []
            yield from inner or self._files_of(stem)
            yield from self._files_of(stem) if inner and not within(path, stem) else ()
        # `import a.b` is also what makes `b` an attribute of `a`, for everyone.
        is_plain = top in sys.stdlib_module_names and (bool(member) or top == module)
        is_own = level or any(join(root, "__init__.py") not in self._files for root in roots)
        if not (is_own or is_plain):
            yield f"name:{module}"

    def _files_of(self, stem: str) -> list[str]:
        return [file for file in (f"{stem}.py", join(stem, "__init__.py")) if file in self._files]

    @cached_property
    def _roots(self) -> dict[str, list[str]]:
        """For each top-level name, the folders that have it and may be on the path."""
        places = {up for f in self._files for up in (f.removesuffix(".py"), *ancestors(f)) if up}
        found = defaultdict(list)
        for place in places:
            folder = parent(place)
            if folder in ("", "src") or join(folder, "__init__.py") not in self._files:
                found[name_of(place)].append(folder)
        return found
