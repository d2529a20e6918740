"""A round of repair as a job, with one request."""

from eventstore import Event, Frozen
from landing.authoring.jobs.asking import Asker
from landing.authoring.jobs.journal import Journal, done
from landing.authoring.repair.round import Round
from landing.authoring.repair.rules import NoRepairError
from landing.authoring.rules.files import File, as_file, check_files, loss, saved_like
from landing.authoring.rules.record import JobStoppedError
from landing.authoring.rules.requests import Answer, Ask, BadAnswerError
from landing.model.authoring import JobStopped
from landing.model.events import Submitted
from landing.model.lifecycle_repair import RepairProposed, RepairStopped
from landing.submit.rules.proposals import MOST_FILES, Proposal


class Rejection(Frozen):
    position: int
    round: int


class Repair(Answer):
    title: str = ""
    files: tuple[File, ...]


def repair(journal: Journal, asker: Asker) -> None:
    lane, given = journal.lane, journal.input(Rejection)
    with lane.store.read() as reader:
        [rejection] = reader.events(given.position - 1, limit=1)
        round = Round(lane, rejection, journal.record.started.commit)
        is_wanted = round.still_wanted(reader)
    journal.stage("repair")
    outcome: Submitted | NoRepairError | None
    try:
        outcome = _propose(journal, asker, round, given.round) if is_wanted else None
    except NoRepairError as refusal:
        outcome = refusal
    except JobStoppedError as stop:
        if stop.event.state != "failed":
            raise
        outcome = NoRepairError("no-proposal", stop.event.message)
    with journal.writing() as writer:
        journal.add(writer, _ending(round.end(writer, outcome)))


def _propose(journal: Journal, asker: Asker, round: Round, number: int) -> Submitted:
    request = round.request().but(round=number)
    old = {file.path: file.content for file in request.files if file.editable}
    modes = journal.tree(request.commit).modes

    def check(answer: Repair) -> None:
        if not 0 < len(answer.files) <= MOST_FILES:
            raise BadAnswerError("wrong-shape", f"A repair has 1 to {MOST_FILES} files.")
        editable = (as_file(path, content) for path, content in old.items())
        check_files(answer.files, editable, modes, lambda path: not round.off_limits(path))

    answer = asker.ask(Ask("repair", "repair", request.model_dump(), Repair, check))
    files = [
        file.but(content=saved_like(old.get(file.path), file.content)) for file in answer.files
    ]
    for file in files:
        if lost := loss(old.get(file.path), file.content):
            journal.note("To look at", f"{file.path} {lost}.")
    title = answer.title.replace("\0", "").strip() or journal.job.title
    return round.submission(Proposal(title=title, files=tuple(files)), request)


def _ending(told: Event | None) -> JobStopped:
    match told:
        case RepairProposed():
            return done(told.landing)
        case RepairStopped():
            return JobStopped(state="failed", reason=told.reason, message=told.why)
    return JobStopped(state="cancelled", reason="overtaken", message="No repair is wanted now.")
