"""Follows a changed name through the definitions that use it, to the facts that rest on it."""

import re
import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache, cached_property
from typing import NamedTuple

from affected_tests.evidence.outline import Definition, Outline
from affected_tests.evidence.words import ALL_ATTRIBUTES, ANY_ATTRIBUTE, ANY_VARIABLE
from affected_tests.paths import join, name_of
from affected_tests.places import among_tests

# The runner or the interpreter looks for these by itself.
_SOUGHT = re.compile(
    r"pytest.*|collect_ignore.*|(?:setup|teardown)(?:_module|_function)?|(?:setUp|tearDown)Module"
    r"|load_tests|__(?:getattr|dir|path|test|builtins|name|package|file)__"
)
_KEEPS_NO_REGISTER = re.compile(r"(?:pydantic|pydantic_settings|typing_extensions)\..*")
_CALLS_NO_METHOD = re.compile(
    r"builtins\.(?:object|\w*(?:Error|Exception|Warning))|abc\.ABC|typing\.Generic"
    r"|pydantic\.BaseModel|pydantic_settings\.BaseSettings|unittest\.\w*TestCase"
)
_LOOKED_INTO = re.compile(r" \?(\w+)")
_INSPECTS = ("signature( ", "getdoc( ", "get_type_hints( ", ".__doc__ ", ".__annotations__ ")


class Name(NamedTuple):
    path: str
    name: str
    is_hint: bool = False
    """Only its annotations or docstring differ, which is nothing to code that just calls it."""


Placed = tuple[str, Definition]
"""A definition, with the path of its module."""


class Reach(NamedTuple):
    facts: set[str]
    definitions: list[Placed]
    """Those that use the name, directly or not."""


class Ancestry(NamedTuple):
    own: set[Placed]
    """The project's classes that may be among a class's ancestors."""
    foreign: set[str]
    """The dotted names of the others."""

    @property
    def may_register(self) -> bool:
        libraries = (
            it for it in self.foreign if it.partition(".")[0] not in sys.stdlib_module_names
        )
        is_told = any("_init_subclass__ " in each.uses for _, each in self.own)
        return is_told or not all(map(_KEEPS_NO_REGISTER.fullmatch, libraries))


class Names:
    def __init__(self, modules: Mapping[str, Outline]) -> None:
        self.modules = modules
        self.ancestry = cache(self._ancestry)

    def reach(self, seeds: Iterable[Name]) -> Reach:
        found, pending = Reach(set(), []), list(seeds)
        seen = set(pending)
        for each in pending:
            found.facts.update(self._facts(each))
            found.facts.update(self.heir_listers if each[:2] in self._heirs else ())
            for path, definition, is_hint in self._definitions_using(each):
                if not is_hint:
                    found.definitions.append((path, definition))
                if self.is_wide(path, definition):
                    found.facts.add(f"load:{path}")
                elif (user := Name(path, definition.name, is_hint)) not in seen:
                    seen.add(user)
                    pending.append(user)
        return found

    @cached_property
    def heir_listers(self) -> set[str]:
        """The facts of code that can come upon a subclass without naming it."""
        at_import = (path for path, each in self._every if " .__subclasses__( " in each.uses)
        return self.users([".__subclasses__("]) | {f"load:{path}" for path in at_import}

    @cached_property
    def import_watchers(self) -> set[str]:
        """The facts of code that can tell which modules are loaded."""
        return self.heir_listers.union(*map(self.users_of_member, ("modules", "__import__")))

    def users(self, words: Iterable[str], paths: Iterable[str] | None = None) -> set[str]:
        """The facts of running code that has one of these words."""
        padded = [f" {word} " for word in words]
        return {
            fact
            for path in (self.modules if paths is None else self.modules.keys() & paths)
            for function, uses in self.modules[path].uses.items()
            for word in padded
            if word in uses
            for fact in (f"ran:{path}:{function}", f"whole:{path}")
        }

    def readers(self, state: Name) -> set[str]:
        """The facts of code that can see what becomes of a value once the imports are over."""
        facts, pending = set[str](), [state]
        for each in pending:
            facts.update(fact for fact in self._facts(each) if not fact.startswith("scan:"))
            holders = (
                Name(path, definition.name)
                for path, definition, is_hint in self._definitions_using(each)
                if definition.name and not is_hint
            )
            pending += set(holders).difference(pending)
        return facts

    def users_of_member(self, name: str, is_hint: bool = False) -> set[str]:
        """Also through a constant that spells its name, or a lambda that uses it."""
        words = _words(Name("", f".{name}", is_hint))
        holders = (
            Name(path, each.name)
            for path, module in self.modules.items()
            for each in module.definitions
            if each.name and any(f" {word} " in each.uses for word in words)
        )
        return self.users(words) | self.reach(holders).facts

    def namesakes(self, member: str) -> set[str]:
        """The facts of the methods that a new one may override, whoever calls them and how."""
        return {f"ran:{at}:{it.name}" for at, it in self._every if it.name.endswith(f".{member}")}

    def seekers(self, member: str, family: Collection[str]) -> set[str]:
        """The facts of code that may come upon a method without spelling its name.

        That is code which lists or inspects members or has a piece of the name, and any computed
        look-up in a test or in `family`, the modules of the class and its relatives.
        """
        pieces = (each for cut in range(2, len(member)) for each in (member[:cut], member[-cut:]))
        signs = [f" .{piece} " for piece in pieces] + [f" {ALL_ATTRIBUTES} ", *_INSPECTS]
        return {
            f"ran:{path}:{function}"
            for path, module in self.modules.items()
            for function, uses in module.uses.items()
            if self._may_look_up(path, uses)
            if path in family
            or among_tests(path)
            # One that imports what it lists is after a module's names, and is seen doing so.
            or (any(sign in uses for sign in signs) and "import_module(" not in uses)
        }

    def _may_look_up(self, path: str, uses: str) -> bool:
        """On anything but the project's modules: the recorder sees what those are asked for."""
        named = _LOOKED_INTO.findall(uses)
        return f" {ANY_ATTRIBUTE} " in uses or not all(self._is_module(path, it) for it in named)

    def _is_module(self, path: str, name: str) -> bool:
        is_imported = any(each[:2] == (name, "import") for each in self.modules[path].definitions)
        is_own = is_imported and name in self._by_tail and not self.is_library(path, name)
        return is_own and not any(self.sources(path, name))

    def relatives(self, path: str, definition: Definition, reach: Reach) -> set[str]:
        """The modules of a class, its ancestors, and the classes that use it."""
        above = (at for at, _ in self.ancestry(path, definition).own)
        return {path, *above, *(at for at, each in reach.definitions if each.kind == "class")}

    def is_wide(self, path: str, definition: Definition) -> bool:
        """Whether a change to it concerns all who load its module."""
        if definition.has_effect or _SOUGHT.fullmatch(definition.name):
            return True
        if definition.kind == "import":  # pytest takes up a fixture that is merely imported
            return among_tests(path) and definition.digest.partition(":")[2] in self._decorated
        return definition.kind == "class" and self.ancestry(path, definition).may_register

    def may_be_sought(self, classes: Iterable[Placed], member: str) -> bool:
        """Whether a protocol asks for the method, or a library's class among the ancestors may."""
        foreign = (up for each in classes for up in self.ancestry(*each).foreign)
        asked = {f"{it.name}.{member}" for _, it in self._every if "runtime_checkable " in it.uses}
        is_asked = any(each.name in asked for _, each in self._every)
        return is_asked or not all(map(_CALLS_NO_METHOD.fullmatch, foreign))

    def _ancestry(self, path: str, definition: Definition) -> Ancestry:
        found, pending = Ancestry(set(), set()), [(path, definition)]
        for heir in pending:
            for base in heir[1].hints.split():
                known = self._classes_meant(heir[0], base) - {heir}
                found.foreign.update(() if known else [base])
                pending += known - found.own
                found.own.update(known)
        return found

    def _classes_meant(self, path: str, base: str) -> set[Placed]:
        """By its module's imports or, where those do not tell, by its last name."""
        if base.partition(".")[0] in sys.stdlib_module_names:
            return set()
        definitions = self.modules[path].definitions if path in self.modules else ()
        names = (it.name for it in definitions if base in (it.name, it.digest.replace(":", ".")))
        found = {each for name in names for each in self.sources(path, name)}
        if found and all(each.kind == "class" for _, each in found):
            return found
        return self._classes.get(base.rpartition(".")[2], set())

    def sources(self, path: str, name: str) -> Iterator[Placed]:
        """Where the value of a module's variable is made."""
        pending = [(path, name)]
        for where, called in pending:
            for each in self.modules[where].definitions:
                if each.kind == "import" and each.name in (called, ""):
                    taken = self._taken_by(where, each)
                    pending += {(at, it.replace("*", called)) for at, it in taken} - {*pending}
                elif each.name == called:
                    yield where, each

    def is_library(self, path: str, name: str) -> bool:
        """Whether a module's variable is imported from outside the project."""
        own = {part for each in self.modules for part in each.removesuffix(".py").split("/")}
        specs = (
            each.digest for each in self.modules[path].definitions if each[:2] == (name, "import")
        )
        return any(re.split("[.:]", spec)[0] not in {"", *own} for spec in specs)

    def star_importers(self, changed: Name) -> list[Placed]:
        """The statements whose `import *` may take the name."""
        found = self._importers.get((changed.path, "*"), [])
        return found if found and _may_export(self.modules[changed.path], changed.name) else []

    def _taken_by(self, path: str, definition: Definition) -> Iterator[tuple[str, str]]:
        """The module and the name of all that it may import. A folder on the way may have
        another name than its package, so where no path fits, the last name decides."""
        for word in definition.uses.split() if ":" in definition.uses else ():
            dotted, is_import, name = word.partition(":")
            stem = dotted.lstrip(".").replace(".", "/")
            ups = [".."] * (len(dotted) - len(stem))
            tails = (join(path, *ups, stem) if ups else stem, name_of(stem)) if is_import else ()
            homes = next(filter(None, map(self._by_tail.get, tails)), ())
            yield from ((home, name) for home in homes)

    def _facts(self, changed: Name) -> Iterator[str]:
        path, name, is_hint = changed
        owner, _, member = name.rpartition(".")
        functions = self.modules[path].bodies if path in self.modules else {}
        if not is_hint:
            inside = (each for each in functions if each.startswith(f"{name}."))
            yield from (f"ran:{path}:{function}" for function in (name, *inside))
        if owner:  # whoever passes a method on may look at its signature
            yield from self.users([f".{member}"], [path])
            yield from self._hint_readers if is_hint else ()
        else:
            yield from (f"got:{path}:{name}", f"scan:{path}")
            yield from self.users([*_words(changed), ANY_VARIABLE], [path])

    def _definitions_using(self, changed: Name) -> Iterator[tuple[str, Definition, bool]]:
        path, name, is_hint = changed
        if "." in name:
            return
        words = [f" {word} " for word in (*_words(changed), ANY_VARIABLE)]
        for each in self.modules[path].definitions if path in self.modules else ():
            if any(word in each.uses for word in words):
                yield path, each, False
            elif each.kind != "class" and not is_hint and words[0] in each.hints:
                yield path, each, True
        yield from ((*each, is_hint) for each in self._importers.get((path, name), ()))
        for at, star in self.star_importers(changed):
            as_if_named = Definition(name, "import", f":{name}")
            yield at, as_if_named if star.kind == "import" else star, is_hint

    @cached_property
    def _every(self) -> list[Placed]:
        return [(path, each) for path, it in self.modules.items() for each in it.definitions]

    @cached_property
    def _heirs(self) -> set[tuple[str, str]]:
        return {(at, it.name) for at, it in self._every if it.kind == "class" and it.hints.split()}

    @cached_property
    def _hint_readers(self) -> set[str]:
        calls = (f"{dot}get_{what}(" for dot in ("", ".") for what in ("type_hints", "annotations"))
        return self.users([*calls, ".annotation", ".return_annotation", ".__annotations__"])

    @cached_property
    def _importers(self) -> dict[tuple[str, str], list[Placed]]:
        found = defaultdict(list)
        for each in self._every:
            for taken in self._taken_by(*each):
                found[taken].append(each)
        return found

    @cached_property
    def _classes(self) -> dict[str, set[Placed]]:
        found = defaultdict(set)
        for path, each in self._every:
            if each.kind == "class":
                found[each.name].add((path, each))
        return found

    @cached_property
    def _decorated(self) -> set[str]:
        return {each.name for _, each in self._every if each.kind == "function" and each.has_effect}

    @cached_property
    def _by_tail(self) -> dict[str, list[str]]:
        """The modules by each ending of their dotted name, with slashes. "" has the packages."""
        found = defaultdict(list)
        for path in self.modules:
            parts = path.removesuffix(".py").split("/")
            if parts[-1] == "__init__":
                parts.pop()
                found[""].append(path)
            for start in range(len(parts)):
                found["/".join(parts[start:])].append(path)
        return found


def _words(changed: Name) -> list[str]:
    return [changed.name] if changed.is_hint else [changed.name, f"{changed.name}("]


def _may_export(module: Outline, name: str) -> bool:
    lists = [each for each in module.definitions if "__all__" in each.uses]
    if name == "__all__" or any("__all__" in uses for uses in module.uses.values()):
        return True
    words = [word for each in lists for word in each.uses.split()]
    is_spelled_out = all(each.name == "__all__" for each in lists) and all(
        re.fullmatch(r"__all__|\.\w+", word) for word in words
    )
    if not is_spelled_out:
        return True
    return f".{name}" in words if lists else not name.startswith("_")
