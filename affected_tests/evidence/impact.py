"""Which recorded facts does a change of modules put in doubt?"""

import io
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import NamedTuple

from affected_tests.evidence.loading import Loading
from affected_tests.evidence.names import Name, Names
from affected_tests.evidence.outline import Definition, Outline
from affected_tests.places import is_named_as_test

_TEST = re.compile(r"test|check_|it_|should_")
# A library looks for these on whatever it is handed, so no code of the project need name them.
_PROTOCOLS = re.compile(
    "|".join(name for kind in (dict, list, io.TextIOWrapper, io.BytesIO) for name in dir(kind))
    + r"|a?send|a?throw|aclose|_\w+_|_asdict|_fields|model_\w+|(?:to|as|for|from)_?(?i:json|dict)"
    + r"|(?i:set_?up|tear_?down|async(?:set|tear))\w*|pytest_\w+|runTest|run|settings_\w+"
)


class Cause(NamedTuple):
    path: str
    reason: str


class Condition(NamedTuple):
    """It concerns a test that has one of `facts`, and one of `others` or, if `lacks`, none."""

    facts: Collection[str]
    others: Collection[str]
    cause: Cause
    lacks: bool = False


class Impact:
    def __init__(self, names: Names) -> None:
        """`names` has the recorded modules as they are after the change."""
        self.names = names
        self.broken: dict[str, Cause] = {}
        self.conditions: list[Condition] = []
        self.redefined: set[str] = set()
        """Modules whose import may now fail, though no test is concerned."""
        self.imported: dict[str, set[str]] = defaultdict(set)
        """For a module, those that it has begun to load."""
        self.shares_state = False

    def add(self, facts: Iterable[str], cause: Cause) -> None:
        for fact in sorted(facts):
            self.broken.setdefault(fact, cause)
            if fact.startswith("load:"):
                self.broken.setdefault(f"top:{fact.removeprefix('load:')}", cause)

    def widen(self, path: str, how: str) -> None:
        self.add([f"load:{path}"], Cause(path, f"it loads {path}, {how}"))

    def compare(self, path: str, old: Outline, new: Outline) -> None:
        self._compare_bodies(path, old, new)
        before, after = _by_name(old), _by_name(new)
        if _in_order(old, new) != _in_order(new, old):
            self.widen(path, "whose statements run in another order")
        for name in sorted(before.keys() | after.keys()):
            was, now = before.get(name, []), after.get(name, [])
            if [each.digest for each in was] == [each.digest for each in now]:
                continue
            self.redefined.add(path)
            owner = name.rpartition(".")[0]
            is_hint = [it.call or it.digest for it in was] == [it.call or it.digest for it in now]
            if any(self.names.is_wide(path, each) for each in (*was, *now) if not owner):
                self.widen(path, f"in which {name or 'a statement'} changed, and runs at import")
            elif not owner:
                self._rename(Name(path, name, is_hint), is_gone=not now)
                if name == "__all__" or not (was and now):
                    for importer, _ in self.names.star_importers(Name(path, name)):
                        self.widen(importer, f"whose `import *` takes other names from {path}")
            elif now and owner in before and owner in after:
                self._compare_method(Name(path, name, is_hint), after[owner][-1], is_new=not was)
            else:
                self._rename(Name(path, owner))

    def compare_imports(
        self,
        path: str,
        specs: tuple[Collection[str], Collection[str]],
        loadings: tuple[Loading, Loading],
        outline_of: Callable[[str], Outline],
    ) -> None:
        """Each pair has what was, and then what is."""
        old, new = (it.targets(path, each) for it, each in zip(loadings, specs, strict=True))
        if not {*specs[1]} <= {*specs[0]}:
            cause = Cause(path, f"it looks at what is loaded, and {path} imports more")
            # Hot code looks into `sys.modules` too, but hardly for the standard library.
            watchers = {
                fact
                for fact in self.names.import_watchers
                if new - old or is_named_as_test(fact.split(":")[1])
            }
            self.conditions.append(Condition([f"load:{path}"], watchers, cause))
        if old == new:
            return
        before, fresh = loadings[0].closure(old), loadings[1].closure(new - old)
        if dropped := before - loadings[1].closure(new) - {path}:
            self.widen(path, f"which no longer imports {min(dropped).removeprefix('name:')}")
        if path in fresh:
            self.widen(path, "which has a new import that leads back to it")
        for module in sorted(fresh - before):
            cause = Cause(
                path, f"it loads {path}, which now imports {module.removeprefix('name:')}"
            )
            if module.startswith("name:"):
                had = module.partition(".")[0]
            else:
                had, definitions = f"load:{module}", outline_of(module).definitions
                self.imported[path].add(module)
                if not any(self.names.is_wide(module, each) for each in definitions):
                    continue
            self.conditions.append(Condition([f"load:{path}"], [had], cause, lacks=True))

    def _compare_bodies(self, path: str, old: Outline, new: Outline) -> None:
        for function in sorted({name for name, _ in old.bodies.items() ^ new.bodies.items()}):
            self.broken[f"ran:{path}:{function}"] = Cause(path, f"it ran {function} in {path}")
            was, now = ({*side.uses.get(function, "").split()} for side in (old, new))
            for word in sorted(word for word in was ^ now if word[0] == "^" and now):
                if self.names.is_library(path, word[1:]):  # the recorder does not watch those
                    cause = Cause(path, f"{function} in {path} patches {word[1:]}, which all share")
                    self.add((f"load:{each}" for each in self.names.modules), cause)
                    self.shares_state = True
            if function not in old.bodies:
                continue  # it does nothing unless changed code calls it
            for word in was | now:
                for home, each in self.names.sources(path, word[1:]) if word[0] in "=!" else ():
                    if each.kind == "table" or (word[0] == "!" and each.kind != "function"):
                        cause = Cause(path, f"it uses {each.name}, which {function} may alter")
                        self.add(self.names.readers(Name(home, each.name)), cause)
                        self.shares_state = True

    def _rename(self, changed: Name, is_gone: bool = False) -> None:
        """All that uses the name is concerned."""
        path, name, _ = changed
        reach = self.names.reach([changed])
        self.add(reach.facts, _redefined(changed))
        self.redefined.update(at for at, it in reach.definitions if is_gone or it.kind != "import")
        own = [each for each in self.names.modules[path].definitions if each.name == name]
        if any(self.names.is_wide(path, each) for each in own):
            self.widen(path, f"in which {name} changed, and runs at import")
        self.add(self.names.heir_listers if is_gone else (), _redefined(changed))

    def _compare_method(self, changed: Name, owner: Definition, is_new: bool) -> None:
        path, member = changed.path, changed.name.rpartition(".")[2]
        words = [f" {dot}{member}{call} " for dot in ("", ".") for call in ("", "(")]
        reach = self.names.reach([Name(path, owner.name)])
        placed = path, owner
        holders = [owner, *(each for _, each in reach.definitions)]
        has_relatives = bool(self.names.ancestry(*placed).own)
        is_test = _TEST.match(member) is not None
        # A mixin's method may be sought by the other bases of a class that takes it in.
        classes = (each for each in reach.definitions if each[1].kind == "class")
        kin = [placed, *(each for each in classes if placed in self.names.ancestry(*each).own)]
        is_sought = self.names.may_be_sought(kin, member)
        is_held = any(word in each.uses for each in holders for word in words)
        is_called_unseen = is_new and (is_sought or _PROTOCOLS.fullmatch(member))
        if is_held or (is_test and (has_relatives or not is_new)) or is_called_unseen:
            self._rename(Name(path, owner.name))
        else:
            is_wide = self.names.is_wide(path, owner)  # its decorator may enforce annotations
            is_hint = changed.is_hint and not (is_sought or is_wide)
            fact = f"scan:{path}" if is_hint else f"ran:{path}:{changed.name}"
            self.add([fact], _redefined(changed))
            users = self.names.users_of_member(member, is_hint)
            users |= self.names.seekers(member, self.names.relatives(path, owner, reach))
            users |= self.names.namesakes(member) if is_new else set()
            made = reach.facts | {f"load:{path}"} if is_wide else reach.facts
            self.conditions.append(Condition(made, users, _redefined(changed)))
        if is_test:  # each subclass has a new test
            heirs = (at for at, each in reach.definitions if each.kind in ("class", "import"))
            self.add((f"source:{at}" for at in heirs), _redefined(changed))


def _redefined(changed: Name) -> Cause:
    return Cause(changed.path, f"it uses {changed.name}, which changed in {changed.path}")


def _by_name(module: Outline) -> Mapping[str, list[Definition]]:
    found = defaultdict(list)
    for each in module.definitions:
        found[each.name].append(each)
    return found


def _in_order(module: Outline, other: Outline) -> list[str]:
    """The statements that both have."""
    steps, others = _steps(module), set(_steps(other))
    return [step for step in steps if step in others]


def _steps(module: Outline) -> list[str]:
    steps = (
        each.digest.partition(":")[0] if each.kind == "import" else each.name or each.digest
        for each in module.definitions
    )
    return list(dict.fromkeys(steps))
