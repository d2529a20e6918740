"""Handing a landing that a check rejected to the policy's repair command, or to its author."""

from eventstore import Recorded
from landing.authoring.jobs import drive
from landing.authoring.repair.pipeline import Rejection, repair
from landing.authoring.repair.round import Round
from landing.authoring.repair.rules import NoRepairError
from landing.checks.slots import StoppedError
from landing.errors import RefusedError
from landing.lane.subscriptions import Subscriber
from landing.model.authoring import JOBS, JobStarted
from landing.model.events import Submitted
from landing.model.subscriptions import REPAIRS


class Repairer(Subscriber):
    subscription = REPAIRS

    def deal_with(self, recorded: Recorded, trunk: str) -> None:
        round = Round(self.lane, recorded, trunk)
        answer: Submitted | NoRepairError | None = None
        try:
            if round.settings.command is None:
                self._as_a_job(round, recorded, trunk)
            elif round.begin():
                answer = round.run_command(self.stopping)
        except NoRepairError as refusal:
            answer = refusal
        except StoppedError:
            return
        if not self.stopping.is_set():
            with self.lane.store.write() as writer:
                round.end(writer, answer)
                self.settle(writer, recorded)

    def _as_a_job(self, round: Round, recorded: Recorded, trunk: str) -> None:
        """The job ends the round. If it has to wait, whoever sets it going again does."""
        cause = f"{recorded.stream}, event {recorded.position}"
        with self.lane.store.read() as reader:
            earlier = reader.find(JOBS, f"cause:{cause}")
        if earlier:
            going = drive.take(self.lane, earlier[0].id, repair)
        elif round.begin():
            request = round.request()
            started = JobStarted(
                pipeline="repair",
                title=f"Repair: {request.title}",
                commit=trunk,
                input=Rejection(position=recorded.position, round=request.round),
                agent=round.landing.agent,
                cause=cause,
            )
            going = drive.start(self.lane, started, repair)
        else:
            return
        job = going.run(is_stopping=self.stopping.is_set)
        if job.reason == "author-unavailable" and job.drives < round.settings.attempts:
            raise RefusedError("repair-failed", job.message, "The lane tries again by itself.")
