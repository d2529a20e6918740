"""Asking: each request is recorded before it is sent, and its answer before it is used."""

import json
import os
from collections import deque
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from functools import cache
from pathlib import Path
from typing import Any

from deploy.model.text import listed
from eventstore import Reader, codec
from landing.authoring.authors.protocol import Author, NoAnswerError
from landing.authoring.jobs import texts
from landing.authoring.jobs.journal import Journal
from landing.authoring.prompts import Prompts
from landing.authoring.rules.record import CALLER, Asked, JobStoppedError
from landing.authoring.rules.requests import (
    LARGEST_REQUEST,
    MOST_REFUSALS,
    A,
    Answer,
    Ask,
    BadAnswerError,
    Reply,
    Request,
    accept,
)
from landing.checks.slots import StoppedError
from landing.model import authoring as events

_ROOM_FOR_A_PROBLEM = 16 * 1024


class Asker:
    def __init__(self, journal: Journal, author: Author, prompts: Prompts) -> None:
        self._journal, self._author, self._prompts = journal, author, prompts
        self._by_key, self._job = journal.record.by_key, journal.job.id

    def ask(self, ask: Ask[A]) -> A:
        return self.ask_all([ask])[0]

    def ask_all(self, asks: Sequence[Ask[A]]) -> list[A]:
        """Ask side by side. Ids follow the order of `asks`, whatever order the answers come in."""
        self._recover([ask for ask in asks if ask.key in self._by_key])
        self._send_all(deque(ask for ask in asks if not self._is_settled(ask)))
        return self.answers_so_far(asks)

    def answers_so_far(self, asks: Sequence[Ask[A]]) -> list[A]:
        """With these, a check can hold an answer against those that were accepted before it."""
        settled = [(ask, self._by_key[ask.key].answered) for ask in asks if self._is_settled(ask)]
        answers = self._journal.unpack([answered and answered.answer for _, answered in settled])
        return [
            ask.answer.model_validate(ask.fallback if answer is None else answer)
            for (ask, _), answer in zip(settled, answers, strict=True)
        ]

    def _is_settled(self, ask: Ask[A]) -> bool:
        asked = self._by_key.get(ask.key)
        return bool(asked and asked.answered) or _fell_back(ask).key in self._journal.record.steps

    def _recover(self, asks: Sequence[Ask[A]]) -> None:
        """Settle what an earlier drive sent, before anything more is sent."""
        journal, unknown = self._journal, []
        for ask, asked in ((ask, self._by_key[ask.key]) for ask in asks):
            if not asked.is_out:
                continue
            if (receipt := receipt_of(journal.folder, asked)).exists():
                self._settle(ask, codec.loads(Reply, receipt.read_bytes()))
            elif asked.author == CALLER:
                if self._author.name != CALLER:
                    self._give_up(asked, "The policy now names another author.")
            elif journal.settings.on_unknown == "ask-again":
                self._give_up(asked, "Its outcome is unknown, and the policy says to ask again.")
            else:
                unknown.append(asked.id)
        if unknown:
            raise JobStoppedError(
                "blocked",
                "unknown-outcome",
                f"The job was killed while request {listed(unknown, 8)} was with the author.",
                "An operator finds out what became of it, then runs `landing job resolve "
                f"{self._job} {unknown[0]} completed|not-started --evidence TEXT`.",
                unknown,
            )

    def _send_all(self, due: deque[Ask[A]]) -> None:
        journal, width = self._journal, self._journal.settings.parallel
        keys = [ask.key for ask in due]
        running: dict[Future[Reply | None], Ask[A]] = {}
        with_caller: list[int] = []
        halt: JobStoppedError | None = None
        with ThreadPoolExecutor(width, "request") as pool:
            try:
                while running or (due and len(with_caller) < width and not halt):
                    try:
                        if not due or halt or len(running) + len(with_caller) >= width:
                            # What is under way is paid for, so even a halt waits for it.
                            future = wait(running, return_when=FIRST_COMPLETED).done.pop()
                            self._collect(running.pop(future), future, due)
                        elif (asked := self._by_key.get(due[0].key)) and asked.is_out:
                            with_caller.append(self._by_key[due.popleft().key].id)
                        else:
                            asked = self._record_sending(due[0])
                            running[pool.submit(self._call, asked)] = due.popleft()
                    except JobStoppedError as error:
                        halt = error if not halt or error.event.state == "failed" else halt
            except BaseException:
                journal.stop.set()
                raise
        if journal.stop.is_set():
            raise StoppedError
        if halt and halt.event.state == "failed":
            raise halt
        if out := [each.id for each in map(self._by_key.get, keys) if each and each.is_out]:
            how = f"Answer with `landing job answer {self._job} {out[0]} FILE`."
            message = f"It waits for your answer to request {listed(out, 8)}."
            raise JobStoppedError("waiting", "answer", message, how, out)
        if halt:
            raise halt

    def _record_sending(self, ask: Ask[A]) -> Asked:
        journal, earlier = self._journal, self._by_key.get(ask.key)
        if earlier and len(earlier.problems) >= MOST_REFUSALS:
            raise JobStoppedError(
                "failed",
                "answers-refused",
                f"Three answers to request {earlier.id} ({ask.kind}) were refused. "
                f"The last: {earlier.problems[-1]}",
                "Mend the author, or ask less of it, and start again.",
            )
        self._require_budget()
        try:
            if journal.stop.is_set():
                raise NoAnswerError("It was stopped.")
            self._author.prepare()
        except NoAnswerError as error:
            raise self._unavailable(error) from None
        body = None if earlier else self._body(ask)
        with journal.writing() as writer:
            if body:
                number, packed = len(self._by_key) + 1, texts.pack(writer, body)
                made = events.RequestMade(request=number, key=ask.key, kind=ask.kind, body=packed)
                journal.add(writer, made)
            asked = self._by_key[ask.key]
            journal.add(writer, events.RequestSent(request=asked.id, author=self._author.name))
        journal.progress(f"Request {asked.id}: {ask.key}")
        return asked

    def _body(self, ask: Ask[A]) -> object:
        system = self._prompts.system(ask.kind)
        body = {"system": system, "input": ask.input, "schema": _schema_of(ask.answer)}
        if len(codec.dumps(body)) + _ROOM_FOR_A_PROBLEM > LARGEST_REQUEST:
            message = f"The request for {ask.key} would be larger than 2 MiB."
            raise JobStoppedError("failed", "request-too-large", message, "Take on less at once.")
        return body

    def _require_budget(self) -> None:
        spent, settings = self._journal.job.metrics, self._journal.settings
        limits = [
            ("max_requests", spent.requests, settings.max_requests),
            ("max_tokens", spent.tokens or 0, settings.max_tokens),
        ]
        for name, used, most in limits:
            if most is not None and used >= most:
                how = f"Raise it in trunk's [author], then run `landing job resume {self._job}`."
                message = f"Its budget is spent: {used}, where {name} is {most}."
                raise JobStoppedError("blocked", "budget", message, how)

    def _call(self, asked: Asked) -> Reply | None:
        """In a thread. The receipt is written at once, as the store may be busy or away."""
        with self._journal.lane.store.read() as reader:
            request = request_of(reader, self._job, asked)
        receipt = receipt_of(self._journal.folder, asked)
        if reply := self._author.call(request, receipt.with_suffix(".trace")):
            write_receipt(receipt, reply)
        return reply

    def _collect(self, ask: Ask[A], call: Future[Reply | None], due: deque[Ask[A]]) -> None:
        try:
            reply = call.result()
        except NoAnswerError as error:
            failed = events.RequestFailed(request=self._by_key[ask.key].id, why=str(error))
            with self._journal.writing() as writer:
                self._journal.add(writer, failed)
                if ask.fallback and not self._journal.stop.is_set():
                    self._journal.add(writer, _fell_back(ask))
                    return
            raise self._unavailable(error) from None
        if reply is not None:
            self._settle(ask, reply)
        if not self._is_settled(ask):
            due.appendleft(ask)

    def _settle(self, ask: Ask[A], reply: Reply) -> None:
        journal, asked = self._journal, self._by_key[ask.key]
        facts: dict[str, Any] = {"request": asked.id, "tokens": reply.tokens, "cost": reply.cost}
        try:
            answer = accept(ask, reply)
            channel = self._own_channel(answer) if ask.apart and asked.author == CALLER else None
        except BadAnswerError as error:
            with journal.writing() as writer:
                text = texts.pack(writer, reply.text)
                journal.add(writer, events.AnswerRefused(problem=str(error), text=text, **facts))
                if ask.fallback:
                    journal.add(writer, _fell_back(ask))
            journal.progress(f"Request {asked.id}: the answer is refused, {error}")
        else:
            with journal.writing() as writer:
                packed = texts.pack(writer, answer)
                journal.add(writer, events.RequestAnswered(answer=packed, channel=channel, **facts))
        receipt_of(journal.folder, asked).unlink(missing_ok=True)

    def _own_channel(self, answer: Answer) -> str:
        used = {each.answered.channel for each in self._by_key.values() if each.answered}
        if not (channel := (answer.channel_id or "").strip()) or channel in used:
            why = (
                "Have a context that has seen no other request of this job answer this one, such "
                "as a new subagent, and name it as `channelId`."
            )
            raise BadAnswerError("context-not-apart", why)
        return channel

    def _give_up(self, asked: Asked, why: str) -> None:
        self._journal.append(events.RequestFailed(request=asked.id, why=why))

    def _unavailable(self, error: NoAnswerError) -> JobStoppedError:
        how = f"Once it can answer, run `landing job resume {self._job}`."
        return JobStoppedError("blocked", "author-unavailable", f"No answer came. {error}", how)


def request_of(reader: Reader, job_id: int, asked: Asked) -> Request:
    body = texts.unpack(reader, asked.made.body)
    return Request(
        job=job_id,
        id=asked.id,
        kind=asked.made.kind,
        system=body["system"],
        input=body["input"],
        answer_schema=json.loads(body["schema"]),
        problem=asked.problems[-1] if asked.problems else None,
    )


def receipt_of(folder: Path, asked: Asked) -> Path:
    return folder / "receipts" / f"{asked.id}-{asked.calls}.json"


def write_receipt(receipt: Path, reply: Reply) -> None:
    with (aside := receipt.with_suffix(".part")).open("w") as file:
        file.write(codec.dumps(reply))
        file.flush()
        os.fsync(file.fileno())
    aside.replace(receipt)


def _fell_back(ask: Ask[A]) -> events.StepFinished:
    return events.StepFinished(key=f"the fallback for {ask.key}", result=None)


@cache
def _schema_of(answer: type[Answer]) -> str:
    """As text, so that it is stored once."""
    return json.dumps(answer.model_json_schema())
