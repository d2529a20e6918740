"""`landing check`: run now what a landing would run, so that the landing need not.

A running lane does the work for the caller, whose environment thus has no say in it.
"""

import math
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from deploy.model.problems import Problem
from landing.checks.run import Dispatcher
from landing.checks.slots import StoppedError
from landing.errors import RefusedError, SetupError
from landing.git.gateway import Git
from landing.git.repository import CANDIDATES as CANDIDATE_REFS
from landing.git.repository import Repository, Revision
from landing.git.uncommitted import commit_all
from landing.guards.gate import gate, rejection
from landing.lane.background import BackgroundTask
from landing.lane.context import Lane
from landing.lane.errors import as_lane_error
from landing.lane.merges import resolve, trial_merge, uncommitted_work
from landing.model.candidates import CANDIDATES
from landing.model.lane_state import lane_state
from landing.model.prechecks import (
    PRECHECKS,
    CheckView,
    Precheck,
    PrecheckEnded,
    PrecheckRequested,
    precheck_stream,
)
from landing.queue import candidates
from landing.queue.batch import Batch, Failed
from landing.queue.blame import implicated
from landing.queue.rules import replies
from landing.queue.verify import Verifier

_AT_ONCE = 8
_NO_LANE = (
    "No lane is running, so the checks ran in your environment. "
    "Their passes count if the lane has the same."
)


def check(lane: Lane, ref: str | Revision | None = None, timeout: float | None = None) -> CheckView:
    """Check a ref's merge with trunk, by trunk's policy. With no ref, the caller's files."""
    trunk, _ = lane.trunk_with_policy()
    revision = _working_tree(lane, trunk) if ref is None else resolve(lane, ref, trunk)
    warnings = () if ref is None else uncommitted_work(lane, revision)
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)
    if (view := _by_the_lane(lane, revision, deadline)) is None:
        view, warnings = _here(lane, revision, deadline), (*warnings, _NO_LANE)
    return view.but(warnings=(*view.warnings, *warnings))


def _working_tree(lane: Lane, trunk: str) -> Revision:
    checkout = Repository(Git(lane.caller.directory))
    head = checkout.resolve("HEAD")
    commit = commit_all(checkout.git) if checkout.uncommitted() else head.commit
    return replace(resolve(lane, commit, trunk), branch=head.branch)


def _by_the_lane(lane: Lane, revision: Revision, deadline: float) -> CheckView | None:
    """None if no lane is running, or it stops before it has answered."""
    while lane.store.has_leader():
        precheck = _request(lane, revision)
        try:
            ended = _await_end(lane, precheck, deadline)
        except TimeoutError:
            return replies.precheck_unfinished(revision.commit, goes_on=True)
        except BaseException:
            _end(lane, precheck, PrecheckEnded())
            raise
        if error := ended.error:
            kind = RefusedError if ended.refused else SetupError
            raise kind(error.code, error.message, error.next)
        if ended.answer:
            return ended.answer
    return None


def _request(lane: Lane, revision: Revision) -> int:
    """Whoever asks for what is under way already waits for that."""
    with lane.store.write() as writer:
        for each in writer.find(PRECHECKS, "open"):
            if (each.commit, each.branch) == (revision.commit, revision.branch):
                return each.id
        precheck = writer.position() + 1
        requested = PrecheckRequested(commit=revision.commit, branch=revision.branch)
        writer.append(precheck_stream(precheck), [requested])
    return precheck


def _await_end(lane: Lane, precheck: int, deadline: float) -> PrecheckEnded:
    while True:
        with lane.store.read() as reader:
            last, position = reader.stream(precheck_stream(precheck))[-1], reader.position()
            stalled = lane_state(reader).stalled
        if isinstance(last.event, PrecheckEnded):
            return last.event
        if stalled or not lane.store.has_leader():
            _end(lane, precheck, PrecheckEnded(error=stalled))
        elif (left := deadline - time.monotonic()) > 0:
            lane.store.wait(position, min(left, 1))
        else:
            raise TimeoutError


def _end(lane: Lane, precheck: int, ended: PrecheckEnded) -> None:
    with lane.store.write() as writer:
        if writer.get(PRECHECKS, precheck):
            writer.append(precheck_stream(precheck), [ended])


def _here(lane: Lane, revision: Revision, deadline: float) -> CheckView:
    """In a thread, so that Ctrl-C ends the checks' processes in good order."""
    stop, left = threading.Event(), deadline - time.monotonic()
    with ThreadPoolExecutor(1) as pool:
        try:
            verdict = pool.submit(_verify, lane, revision, stop)
            wait([verdict], left if left < threading.TIMEOUT_MAX else None)
        finally:
            stop.set()
    with suppress(StoppedError):
        return verdict.result()
    return replies.precheck_unfinished(revision.commit, goes_on=False)


class PrecheckRunner(BackgroundTask):
    @cached_property
    def _running(self) -> dict[int, tuple[threading.Event, Future[None]]]:
        return {}

    @cached_property
    def _threads(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(_AT_ONCE, "precheck")

    def tick(self, trunk: str, idle: bool) -> bool:
        with self.lane.store.read() as reader:
            wanted = {each.id: each for each in reader.find(PRECHECKS, "open")}
        for id in sorted(wanted.keys() - self._running.keys()):
            stop = threading.Event()
            self._running[id] = stop, self._threads.submit(self._answer, wanted[id], stop)
            self._running[id][1].add_done_callback(lambda _: self.wake())
        for id, (stop, work) in list(self._running.items()):
            if id not in wanted:
                stop.set()
            if work.done():
                del self._running[id]
        return bool(self._running)

    def close(self) -> None:
        for stop, _ in self._running.values():
            stop.set()
        self._threads.shutdown(cancel_futures=True)

    def _answer(self, precheck: Precheck, stop: threading.Event) -> None:
        revision = Revision(precheck.commit, precheck.branch, "")
        try:
            ended = PrecheckEnded(answer=_verify(self.lane, revision, stop))
        except StoppedError:
            return
        except Exception as error:
            known = as_lane_error(error)
            problem = Problem(code=known.code, message=known.message, next=known.next)
            ended = PrecheckEnded(error=problem, refused=isinstance(known, RefusedError))
        _end(self.lane, precheck.id, ended)


def _verify(lane: Lane, revision: Revision, stop: threading.Event) -> CheckView:
    trunk = lane.trunk.fetch()
    policy, merged = lane.policy_at(trunk), trial_merge(lane, revision, trunk)
    if rejected := rejection(lane, merged):
        raise RefusedError(rejected.reason, rejected.message, rejected.next or "")
    held = gate(lane, policy, merged)
    batch = candidates.begin_unqueued(lane, policy, merged, (), stop)
    try:
        lane.repository.pin(
            CANDIDATE_REFS, merged.commit
        )  # A worker fetches only what a ref holds.
        failed = Verifier(Dispatcher(lane), batch, remembers=True).verify(None)
    except BaseException:
        candidates.drop(lane, batch.id, "The check was called off, or met an error.")
        raise
    finally:
        lane.repository.unpin(CANDIDATE_REFS, [merged.commit])
    with lane.store.read() as reader:
        candidate = reader.get(CANDIDATES, batch.id)
    assert candidate is not None
    return _view(lane, revision.commit, batch, failed).but(
        verification=candidate.verification,
        warnings=(f"It would be held ({held.reason}). {held.message}",) if held else (),
    )


def _view(lane: Lane, commit: str, batch: Batch, failed: Failed | None) -> CheckView:
    if failed is None:
        return replies.precheck_passed(commit, batch.base)
    name, result = failed.planned.name, failed.run.result
    return replies.precheck_failed(commit, name, result).but(
        failure=replies.report(name, result, implicated(batch, failed, result)),
        logs=tuple(str(lane.manifest.logs / log) for log in failed.run.logs),
    )
