"""Writing back what a refactor taught, without losing what the notes already say."""

import re
from collections.abc import Callable, Collection, Sequence

from affected_tests.paths import name_of
from deploy.model.text import listed
from landing.authoring.refactor.rules.answers import Retrospective
from landing.authoring.refactor.rules.spec import is_notes
from landing.authoring.rules.files import Contents, File, saved_like
from landing.authoring.rules.requests import BadAnswerError

_LESSONS, _CONVENTIONS = "## Lessons from refactors", "## Conventions"
_FENCE_OR_HEADING = re.compile(r"(?ms)^(`{3,}|~{3,}).*?^\1|^(#+\s)")


def check_retrospective(
    answer: Retrospective, notes: Sequence[File], paths: Collection[str]
) -> None:
    for evidence in [e.evidence for e in answer.lessons] + [e.evidence for e in answer.conventions]:
        absent = [path for path in evidence if re.sub(r":[-\d]+$", "", path) not in paths]
        if absent or not evidence:
            why = f"Evidence is a list of paths that exist, and not {listed(absent) or 'none'}."
            raise BadAnswerError("no-evidence", why)
    if astray := [each.path for each in answer.conventions if not is_notes(each.path)]:
        why = f"A convention's path is the notes that it goes in, and not {listed(astray)}."
        raise BadAnswerError("path-not-allowed", why)
    before = {file.path: file.content or "" for file in notes}
    for file in answer.files:
        kept = iter((file.content or "").removeprefix("\ufeff").splitlines())
        old = filter(str.strip, before.get(file.path, "").removeprefix("\ufeff").splitlines())
        may_be_reworded = name_of(file.path).startswith("README")
        if file.content is None or not (may_be_reworded or all(line in kept for line in old)):
            raise BadAnswerError("loses-lines", f"{file.path} must keep each line, in its order.")


def write_back(
    answer: Retrospective, notes: Sequence[File], may_write: Callable[[str], bool]
) -> tuple[Contents, list[str]]:
    """The notes that change, and the entries that there is no leave to write."""
    before = {file.path: file.content for file in notes}
    after = before | {
        file.path: saved_like(before.get(file.path), file.content) for file in answer.files
    }
    homes = ["AGENTS.md", *(path for path in before if name_of(path) == "AGENTS.md")]
    agents = next(filter(may_write, homes), "AGENTS.md")
    entries = [(agents, _LESSONS, each) for each in lessons_in(answer)]
    entries += [(c.path, _CONVENTIONS, _cited(c.text, c.evidence)) for c in answer.conventions]
    left = []
    for path, heading, entry in entries:
        if may_write(path):
            after[path] = _with_entry(after.get(path) or "", heading, entry)
        else:
            left.append(f"{path}: {entry}")
    return {path: text for path, text in after.items() if text != before.get(path)}, left


def lessons_in(answer: Retrospective) -> list[str]:
    return [_cited(f"{e.trigger.rstrip('.:, ')}: {e.action}", e.evidence) for e in answer.lessons]


def _cited(text: str, evidence: Sequence[str]) -> str:
    paths = ", ".join(f"`{path}`" for path in evidence)
    return " ".join(f"{text} (See {paths}.)".replace("\0", "").split())


def _with_entry(text: str, heading: str, entry: str) -> str:
    """At the end of its section, which is made if there is none."""
    if entry in text:
        return text
    end = "\r\n" if "\r\n" in text else "\n"
    text += end * bool(text and not text.endswith("\n"))
    start = re.search(rf"(?m)^\ufeff?{heading}[ \t]*\r?\n", text)
    if start is None:
        return f"{text}{end * bool(text)}{heading}{end}{end}- {entry}{end}"
    marks = _FENCE_OR_HEADING.finditer(text, start.end())
    stop = next((mark.start() for mark in marks if mark[2]), len(text))
    at = text.index("\n", len(text[:stop].rstrip())) + 1
    return f"{text[:at]}- {entry}{end}{text[at:]}"
