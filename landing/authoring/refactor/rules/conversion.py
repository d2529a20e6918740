"""Reading a converted file, and deciding what follows a pass that failed."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from deploy.model.text import listed
from eventstore import Frozen
from landing.authoring.refactor.rules.answers import Decision, Need
from landing.authoring.rules.files import Contents, File, saved_like
from landing.authoring.rules.requests import BadAnswerError

ERRORS_OF_A_CLASS = 3
_STATUS = re.compile(
    r"\W*?(?:#|//|/\*|<!--|--|;|%|\.\.|\(\*)\s*"
    r"REFACTOR STATUS: confidence=(high|medium|low) todos=(\d{1,6})\W*"
)
_TODO = re.compile(r"\bTODO\b.*")


class Error(Frozen):
    text: str
    paths: tuple[str, ...] = ()
    """The files that it points at."""
    is_local: bool = False
    """It is about those files alone."""
    outputs: str = ""
    """Of a differential: both, in full."""


@dataclass(frozen=True)
class Converted:
    contents: Contents
    """Only what changes, without status lines."""
    doubts: tuple[str, ...]
    """A sentence for each TODO that was added, and each file of low confidence."""


def read_conversion(files: Sequence[File], given: Iterable[File], needs_status: bool) -> Converted:
    before = {file.path: file.content for file in given}
    contents: dict[str, str | None] = {}
    doubts: list[str] = []
    for file in files:
        old = before.get(file.path)
        if file.content is None:
            contents[file.path] = None
            continue
        source = "".join(filter(None, before.values())) if old is None else old
        text, claim = _without_status(file.path, file.content, source)
        if (new := saved_like(old, text)) == old:
            continue
        added = list((_todos(text) - _todos(source)).elements())
        if claim is None and needs_status:
            example = "REFACTOR STATUS: confidence=high todos=0"
            raise BadAnswerError("no-status", f"{file.path} needs a comment line such as {example}")
        # One that takes the place of another may be the same one, reworded.
        fewest = len(added) - (_todos(source) - _todos(text)).total()
        if claim and not fewest <= int(claim[2]) <= len(added):
            why = f"{file.path} says todos={claim[2]}, and adds {len(added)}."
            raise BadAnswerError("wrong-todos", why)
        contents[file.path] = new
        doubts += [f"{file.path} has an open {todo}" for todo in added]
        doubts += [f"{file.path} is converted with low confidence."] * bool(
            claim and claim[1] == "low"
        )
    return Converted(contents, tuple(doubts))


def require_resolved(needs: Iterable[Need], resolved: Collection[str]) -> None:
    if unmet := [need.id for need in needs if need.id not in resolved]:
        raise BadAnswerError("unresolved-need", f"`resolved` lacks {listed(unmet, 10)}.")


def require_verdicts(guided: Contents, blind: Contents, decisions: Iterable[Decision]) -> None:
    decided = {decision.path for decision in decisions}
    if undecided := [path for path in differing(guided, blind) if path not in decided]:
        raise BadAnswerError("no-verdict", f"No decision is about {listed(undecided, 10)}.")


def differing(one: Contents, other: Contents) -> list[str]:
    return sorted({path for path, _ in set(one.items()) ^ set(other.items())})


def merged(parts: Mapping[str, Contents]) -> tuple[Contents, list[Error]]:
    """What the answers write together. `parts` is by the file that each was asked about."""
    contents: dict[str, str | None] = {}
    writer: dict[str, str] = {}
    errors = []
    for source, part in parts.items():
        for path, content in part.items():
            if contents.setdefault(path, content) != content:
                text = f"The answers for {writer[path]} and {source} both add {path}. Only one may."
                errors.append(Error(text=text, paths=(writer[path], source), is_local=True))
            writer.setdefault(path, source)
    return contents, errors


def to_ask_again(parts: Mapping[str, Contents], errors: Sequence[Error]) -> list[str]:
    """A file that needed no change is left in peace, unless an error points at it."""
    pointed = {path for error in errors for path in error.paths}
    blamed = [source for source, part in parts.items() if pointed & {source, *part}]
    if blamed and all(error.is_local for error in errors):
        return blamed
    return [source for source, part in parts.items() if part or source in blamed] or list(parts)


def errors_for(paths: Collection[str], errors: Sequence[Error]) -> list[str]:
    own = [each for each in errors if not each.is_local or set(each.paths) & set(paths)]
    return [each.text for each in own or errors[:3]]


def _without_status(path: str, content: str, source: str) -> tuple[str, re.Match[str] | None]:
    lines = re.split(r"(?<=\n)", content)
    marked = [
        at for at, line in enumerate(lines) if "REFACTOR STATUS" in line and line not in source
    ]
    if not marked:
        return content, None
    if len(marked) > 1 or not (claim := _STATUS.fullmatch(lines[marked[0]])):
        form = "REFACTOR STATUS: confidence=high|medium|low todos=N"
        raise BadAnswerError("bad-status", f"{path} needs one comment line with only {form}")
    head, tail = "".join(lines[: marked[0]]), "".join(lines[marked[0] + 1 :])
    if not tail.strip():  # The blank lines that set it off go with it.
        return re.sub(r"(?<=\n)[\r\n]+\Z", "", head), claim
    return head + tail, claim


def _todos(text: str) -> Counter[str]:
    return Counter(todo.strip() for todo in _TODO.findall(text))
