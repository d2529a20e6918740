"""The process beside the dev server. It answers the bar, and keeps the checkout in step."""

import os
import secrets
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from urllib.parse import urlsplit

from deploy.runtime import process
from eventstore import Frozen, StoreError, locks
from landing.authoring.jobs.drive import Drive
from landing.authoring.live import checkout, commands, probe, sources
from landing.authoring.live.jobs import LiveJob, get_live, on_show
from landing.authoring.live.roots import own, running, write_session
from landing.authoring.live.rules import protocol
from landing.authoring.live.rules.protocol import Ended, Open, View
from landing.authoring.live.rules.records import Roots, Session
from landing.authoring.live.rules.variants import needs_repair
from landing.authoring.live.server import Server
from landing.authoring.live.view import view_of
from landing.authoring.rules.record import JobView
from landing.errors import RefusedError, SetupError
from landing.lane.authoring import get_job
from landing.lane.context import Lane
from landing.lane.errors import as_lane_error

_LOOK_EVERY = 0.5
_LONGEST_WATCH = 25
_TOLD_FOR = 15
Tell = Callable[[str], object]


@contextmanager
def helper_for(
    lane: Lane, roots: Roots, url: str, stop: threading.Event, tell: Tell
) -> Iterator["Helper | None"]:
    """None if another runs already. However it ends, the checkout is swept."""
    if not sources.pages(roots):
        message = f"{roots.app} has no page or root layout that could load the bar."
        raise SetupError("no-page", message, "Use SvelteKit, Next, or Vite with an index.html.")
    while (lock := own(roots.state, _LOOK_EVERY)) is None:  # Somebody sweeps, or starts too.
        if running(roots.state) or stop.is_set():
            yield None
            return

    def clean_up() -> None:
        for note in commands.clean_up(lane, roots):
            tell(note)

    with lock, ExitStack() as ending:
        (roots.state / "stop").unlink(missing_ok=True)
        clean_up()
        sweeper = process.start(
            (sys.executable, "-P", "-m", "landing.entrypoints.sweeper", str(lane.manifest.folder)),
            cwd=roots.state,
            env=os.environ,
            log=roots.state / "sweeper.log",
            grace=300,
        )
        ending.callback(sweeper.stop, 0)
        ending.callback(clean_up)
        helper = Helper(lane, roots, url, stop, tell)
        ending.callback(helper.close)
        checkout.begin(helper.session, helper.proof)
        ending.enter_context(locks.take(roots.state / "running.lock", 60) or ExitStack())
        checkout.arrange(lane)
        yield helper


class Helper:
    def __init__(self, lane: Lane, roots: Roots, url: str, stop: threading.Event, tell: Tell):
        self._lane, self._roots, self._stop, self._tell = lane, roots, stop, tell
        self._server, self._drives = Server(url, self._answer), ThreadPoolExecutor(8, "drive")
        self._changed, self._view, self._ended_at = threading.Condition(), View(), 0.0
        self._base: str | None = None
        self._tried: object = None
        self.proof = secrets.token_hex(16)
        missing = [each for each in roots.folder.parents if not each.exists()]
        self.session = Session(
            roots=roots,
            url=url,
            helper=f"http://{self._server.host}",
            pid=os.getpid(),
            created=missing[-1] if missing else roots.folder.parent,
        )
        threading.Thread(target=self._server.serve_forever, args=(0.2,), name="helper").start()

    def run(self) -> None:
        threading.Thread(target=self._probe, name="probe", daemon=True).start()
        position = -1
        arranged: str | None = ""
        live: LiveJob | None = None
        while not self._stop.is_set() and not (self._roots.state / "stop").exists():
            try:
                with self._lane.store.read() as reader:
                    if position != (position := reader.position()):
                        live = on_show(reader, self._roots.app)
                now = view_of(self._lane, live) if live else None
                revision = now.revision if now else None
                if revision and not revision.anchor:
                    arranged = ""  # The user is editing the element. If they undo that, it returns.
                elif arranged != (arranged := revision.folder if revision else None):
                    checkout.arrange(self._lane)
                # A drive that has just ended would look interrupted.
                if not self._lane.store.wait(position, 0):
                    if live and now:
                        self._go_on(live, now)
                    self._publish(now)
                self._lane.store.wait(position, _LOOK_EVERY)
            except (StoreError, OSError) as error:
                self._tell(str(error))
                position = -1
                self._stop.wait(5)

    def close(self) -> None:
        with self._changed:  # From here on, nothing writes the manifest.
            self._stop.set()
            self._changed.notify_all()
        self._server.shutdown()
        self._server.server_close()
        self._drives.shutdown()

    def _go_on(self, live: LiveJob, now: Open) -> None:
        """Once each: finish an accept whose command was killed, and have a fault repaired."""
        is_cut_short = live.is_accepting and now.doing == "stuck"
        is_faulty = live.job.reason == "choice" and needs_repair(live.comparison)
        if (is_cut_short or is_faulty) and self._tried != (now.job, live.comparison.choices):
            with suppress(RefusedError):
                self._drive(commands.resume(self._lane, now.job))
                self._tried = (now.job, live.comparison.choices)

    def _publish(self, now: Open | None) -> None:
        was = self._view
        ended = was.ended if time.monotonic() < self._ended_at + _TOLD_FOR else None
        if was.open and (now is None or now.job != was.open.job):
            with self._lane.store.read() as reader:
                job = get_job(reader, was.open.job)
            if job.has_ended:
                ended = Ended(job=job.id, state=job.state, message=job.message)
                self._ended_at = time.monotonic()
                self._tell(f"Job {job.id} is {job.state}. {job.message}")
        if now and (was.open is None or (now.job, now.message) != (was.open.job, was.open.message)):
            self._tell(f"Job {now.job}: {now.message}")
        if (now, ended) != (was.open, was.ended):
            with self._changed:
                self._view = View(version=was.version + 1, open=now, ended=ended)
                self._changed.notify_all()

    def _answer(self, call: Frozen) -> object:
        lane, roots = self._lane, self._roots
        match call:
            case protocol.Attach():
                return {"probe": f"{roots.previews}/probe.json", "bases": self._bases(call.path)}
            case protocol.Probed(proof=self.proof):
                self._note(None, is_attached=True)
                return {"token": self._server.token}
            case protocol.Probed():
                self._note(problem := probe.unreachable(roots, call.url[:500]))
                return {"error": problem}
            case protocol.Watch():
                with self._changed:
                    if self._view.version == call.seen and not self._stop.is_set():
                        self._changed.wait(_LONGEST_WATCH)
                    return self._view
            case protocol.Ask():
                target = sources.at_pick(roots, call)
                self._drive(commands.start(lane, roots, target, call.instruction, call.count))
            case protocol.Locate():
                target = sources.at_pick(roots, call)
                return {"place": target.where, "tag": target.element.tag}
            case protocol.Report():
                commands.report(lane, call)
            case protocol.Accept():
                chosen = (call.job, call.variant, call.values, call.submit, call.revision)
                commands.accept(lane, *chosen).run()
            case protocol.Show():
                commands.show(lane, call)
            case protocol.Refine():
                self._drive(commands.refine(lane, call.job, call.instruction))
            case protocol.Retry() | protocol.Wrap():
                self._again(call)
            case protocol.Discard():
                commands.discard(lane, call.job)
        return None

    def _again(self, call: protocol.Retry | protocol.Wrap) -> None:
        with self._lane.store.read() as reader:
            live = get_live(reader, call.job)
        is_stuck = live.job.state != "waiting" and (live.comparison.due or not live.preview)
        if isinstance(call, protocol.Retry):
            again = commands.resume if is_stuck else commands.republish
            self._drive(again(self._lane, call.job))
        elif live.preview and live.preview.mode == "beside" and not live.comparison.due:
            self._drive(commands.republish(self._lane, call.job, "wrap"))

    def _drive(self, going: Drive) -> None:
        def over(run: Future[JobView]) -> None:
            if isinstance(error := run.exception(), Exception):
                self._tell(f"Job {going.job_id} is interrupted. {as_lane_error(error)}")

        self._drives.submit(going.run, is_stopping=self._stop.is_set).add_done_callback(over)

    def _bases(self, page: str) -> list[str]:
        """We look first, so that the page's console shows no miss."""
        url = self.session.url
        with suppress(OSError):
            self._base = self._base or probe.find_base(url, self._roots, self.proof, page)
        return [self._base] if self._base else probe.bases(urlsplit(url).path, page)

    def _probe(self) -> None:
        """In the wrong app the bar reaches no page, so no browser could say so."""
        url, is_told = self.session.url, False
        while not self._stop.is_set():
            try:
                self._base = self._base or probe.find_base(url, self._roots, self.proof)
            except OSError as error:
                if not is_told:
                    self._tell(f"Waiting for the dev server at {url}: {error}")
                is_told = not self._stop.wait(2)
                if self.session.is_attached:
                    return
            else:
                if self._base is None and not self.session.is_attached:
                    self._note(probe.unreachable(self._roots, probe.url_of(url, self._roots)))
                return

    def _note(self, problem: dict[str, str] | None, is_attached: bool = False) -> None:
        with self._changed:
            session = self.session.but(problem=problem, is_attached=is_attached)
            if session != self.session and not self._stop.is_set():
                write_session(session)
                self.session = session
                said = problem and f"{problem['code']}: {problem['message']} {problem['next']}"
                self._tell(said or "A browser is attached.")
