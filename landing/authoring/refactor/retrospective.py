"""Looking back, so that the next change to this code starts from what this one found out."""

from collections.abc import Sequence

from affected_tests.globs import matcher
from deploy.model.text import clipped
from landing.authoring.refactor.batch import Batch
from landing.authoring.refactor.context import Refactor, offered
from landing.authoring.refactor.rules import lessons
from landing.authoring.refactor.rules.answers import Retrospective
from landing.authoring.refactor.rules.conversion import require_resolved
from landing.authoring.refactor.rules.spec import is_notes
from landing.authoring.rules.files import Contents, as_file, check_files, loss
from landing.authoring.rules.requests import Ask

_MOST_LINES = 200
_SECTION = "Lessons"


def look_back(job: Refactor, batches: Sequence[Batch]) -> Contents:
    """Return what to write back."""
    journal, spec = job.journal, job.scope.spec
    tree, declared = journal.tree(batches[-1].commit), matcher(spec.writeback)
    notes = offered(tree, spec.writeback, is_notes)
    existing = {file.path for file in notes if file.content is not None}
    needs = [need for batch in batches for need in batch.needs]

    def may_write(path: str) -> bool:
        return declared(path) and is_notes(path)

    def check(answer: Retrospective) -> None:
        check_files(answer.files, notes, tree.modes, may_write)
        lessons.check_retrospective(answer, notes, tree.modes)
        contents = lessons.write_back(answer, notes, may_write)[0]
        new = [as_file(path, None).but(content="") for path in contents.keys() - existing]
        check_files(new, [], tree.modes, may_write)
        require_resolved(needs, answer.resolved)

    given = {"summary": _summary(job, batches), "needs": needs, "files": notes}
    answer = job.asker.ask(
        Ask("retrospective", "refactor.retrospective", given, Retrospective, check)
    )
    contents, left = lessons.write_back(answer, notes, may_write)
    for line in (*lessons.lessons_in(answer), *(each.text for each in answer.conventions)):
        journal.note(_SECTION, line)
    for defect in answer.unfixed_defects:
        journal.note("Defects that were kept", defect)
    for file in notes:
        if lost := loss(file.content, contents.get(file.path, file.content)):
            journal.note("To look at", f"{file.path} {lost}.")
    if left:
        why = "The spec gives no leave to write these, so they would stay in the report alone:"
        by = journal.approval("omission of lessons", "\n".join([why, *left]))
        journal.note(_SECTION, f"{len(left)} of these are not written back, as the {by} approved.")
    return contents


def _summary(job: Refactor, batches: Sequence[Batch]) -> str:
    story = [line for section, line in job.journal.record.notes if section != "Batches"]
    files = [f"{path}: {told}" for batch in batches for path, told in batch.summaries.items()]
    parts = [f"Goal: {job.scope.spec.goal}", f"The final rulebook:\n{batches[-1].rulebook.text}"]
    for title, lines in (("What happened", story), ("The files that changed", files)):
        more = [f"and {len(lines) - _MOST_LINES} more"] * (len(lines) > _MOST_LINES)
        shown = [clipped(line, 600) for line in lines[:_MOST_LINES]]
        parts.append("\n- ".join([f"{title}:", *shown, *more]))
    return "\n\n".join(parts)
