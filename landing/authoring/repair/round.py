"""One round of repair: what is handed over, and what becomes of the proposal."""

import threading
from collections.abc import Callable, Sequence

from deploy.model.text import clipped
from eventstore import Event, Reader, Recorded, Writer, codec
from landing.authoring.repair import rules
from landing.authoring.repair.rules import NoRepairError, RepairRequest
from landing.checks.run import Dispatcher, RunContext
from landing.errors import LaneError, RefusedError
from landing.git.editing import read_files
from landing.git.repository import PINS
from landing.lane.context import Lane
from landing.lane.lookup import get_landing
from landing.model.candidates import CANDIDATES
from landing.model.events import Submitted, candidate_stream, landing_stream, number_in
from landing.model.jobs import TRY_AGAIN, job_for
from landing.model.landing import Landing
from landing.model.lifecycle import LANDINGS
from landing.model.lifecycle_repair import RepairProposed, RepairStarted
from landing.policy.tables import Check
from landing.submit.commands import record, with_paths
from landing.submit.proposals import commit_proposal
from landing.submit.rules.proposals import Proposal, parse_proposal


class Round:
    """One proposal, for one rejection."""

    def __init__(self, lane: Lane, rejection: Recorded, trunk: str) -> None:
        self._lane, self._rejection, self._trunk = lane, rejection, trunk
        self._policy = lane.policy_at(trunk)
        repair = self._policy.repair
        assert repair is not None
        self.settings = repair
        with lane.store.read() as reader:
            self._chain = _chain(reader, number_in(rejection.stream, "landing") or 0)
            self.landing = self._chain[-1]
            self._number = 1 + sum(_rounds(reader, each) for each in self._chain)
            self.off_limits = rules.off_limits(self._policy, _tests(reader, self.landing))

    def begin(self) -> bool:
        """Record the round before it runs, so that one which kills the lane still counts."""
        with self._lane.store.write() as writer:
            if not self.still_wanted(writer):
                return False
            rules.require_latest(self.landing, _later(writer, self.landing))
            if self._number > self.settings.attempts:
                raise NoRepairError("out-of-attempts", f"Round {self._number - 1} was the last.")
            self._tell(writer, RepairStarted(round=self._number, attempts=self.settings.attempts))
        return True

    def run_command(self, stop: threading.Event) -> Submitted:
        lane, landing, request = self._lane, self.landing, self.request()
        folder = lane.manifest.logs / candidate_stream(landing.candidate or 0)
        log = folder / f"repair-{landing.id}.log"
        limits = self.settings.model_dump(include={"timeout", "pass_env"})
        command = Check.model_construct(name="repair", run=self.settings.command, **limits)
        job = job_for(self._policy, command, self._trunk)
        context = RunContext(self._policy, stop)
        ended, answer = Dispatcher(lane).ask(job, codec.dumps(request) + "\n", log, context)
        if ended.code == TRY_AGAIN:
            raise RefusedError(
                "repair-failed",
                "The repair command asks to be run later.",
                f"The lane does that by itself. `landing logs {landing.id}` shows its output.",
            )
        if not ended.ok or not answer.strip():
            how = "gave no answer" if ended.ok else ended.describe()
            raise NoRepairError("no-proposal", f"The command {how}.")
        try:
            proposal = parse_proposal(answer)
        except LaneError as error:
            raise NoRepairError("no-proposal", clipped(error.message, 300)) from error
        return self.submission(proposal, request)

    def end(self, writer: Writer, answer: Submitted | NoRepairError | None) -> Event | None:
        """One transaction queues the repair, and sees that nothing has overtaken it."""
        if answer is None or not self.still_wanted(writer):
            return None
        try:
            if isinstance(answer, NoRepairError):
                raise answer
            rules.require_latest(self.landing, _later(writer, self.landing))
        except NoRepairError as refusal:
            return self._tell(writer, refusal.event)
        return self._tell(writer, RepairProposed(landing=record(writer, answer).id))

    def still_wanted(self, reader: Reader) -> bool:
        """Not once it has been retried or has a repair, and never for a revert."""
        since = reader.stream(self._rejection.stream, after=self._rejection.position)
        untouched = all(isinstance(each.event, RepairStarted) for each in since)
        has_repair = reader.count(LANDINGS, f"repairs:{self.landing.id}")
        return untouched and not has_repair and not self.landing.reverts

    def request(self) -> RepairRequest:
        landing, git = self.landing, self._lane.repository.git
        assert landing.failure is not None
        contents = read_files(git, landing.commit, rules.implicated(landing.failure))
        return RepairRequest(
            landing=landing.id,
            title=self._chain[0].title,
            commit=landing.commit,
            round=self._number,
            attempts=self.settings.attempts,
            message=landing.message,
            failure=landing.failure,
            files=rules.hand_over(contents, self.off_limits),
        )

    def submission(self, proposal: Proposal, request: RepairRequest) -> Submitted:
        lane, landing = self._lane, self.landing
        name = f"{proposal.digest}-repairs-{self._chain[0].id}"
        _require_new(self._chain, lambda earlier: earlier.proposal == name)
        rules.require_allowed(proposal, request, self.off_limits)
        try:
            commit = commit_proposal(lane, proposal, landing.commit, "the rejected commit")
        except RefusedError as error:
            raise NoRepairError("no-proposal", error.message) from error
        tree = lane.repository.tree_of(commit)
        _require_new(self._chain, lambda earlier: lane.repository.tree_of(earlier.commit) == tree)
        lane.repository.pin(PINS, commit)
        submitted = Submitted(
            commit=commit,
            trunk=self._trunk,
            title=proposal.title,
            branch=landing.branch,  # so that its author's next commit supersedes it
            agent=landing.agent,
            priority=landing.priority,
            after=landing.after,
            proposal=name,
            repairs=landing.id,
        )
        return with_paths(lane, submitted)

    def _tell(self, writer: Writer, event: Event) -> Event:
        writer.append(self._rejection.stream, [event])
        return event


def _require_new(chain: Sequence[Landing], is_same: Callable[[Landing], bool]) -> None:
    if same := next(filter(is_same, chain), None):
        raise NoRepairError("repeated", f"It proposed what landing {same.id} has already tried.")


def _chain(reader: Reader, landing_id: int) -> list[Landing]:
    """From the author's own landing, through its repairs, to this one."""
    landing = get_landing(reader, landing_id)
    return [*(_chain(reader, landing.repairs) if landing.repairs else []), landing]


def _rounds(reader: Reader, landing: Landing) -> int:
    history = reader.stream(landing_stream(landing.id))
    return sum(isinstance(each.event, RepairStarted) for each in history)


def _later(reader: Reader, landing: Landing) -> list[Landing]:
    [last] = reader.find(LANDINGS, "all", limit=1, descending=True)
    return reader.get_all(LANDINGS, range(landing.id + 1, last.id + 1))


def _tests(reader: Reader, landing: Landing) -> set[str]:
    candidate = reader.get(CANDIDATES, landing.candidate or 0)
    checks = candidate.verification.checks if candidate else ()
    return {test for check in checks for test in check.tests}
