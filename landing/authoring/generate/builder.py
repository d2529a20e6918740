"""Running npm, the build and the browser on a commit, in a slot and in the policy's sandbox."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from deploy.runtime.files import remove
from deploy.runtime.process import Exit, tail
from deploy.runtime.steps import SetupStep
from eventstore import Frozen
from landing.authoring.generate.rules import npm
from landing.authoring.generate.rules.app import App
from landing.authoring.generate.rules.faults import Visit
from landing.authoring.generate.stacks import texts_in
from landing.authoring.jobs.journal import Journal
from landing.authoring.jobs.tree import Tree
from landing.authoring.rules.record import JobStoppedError
from landing.checks.run import Dispatcher, RunContext
from landing.checks.slots import StoppedError
from landing.model.jobs import LARGEST_ANSWER, Job
from landing.policy.tables import Check

SCREENSHOTS = "screenshots"
"""Beside the report."""

_BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
_DRIVER = ".landing-browser"
"""Where the folder `browser` is put, in a commit that is only built and never lands."""
_TIMEOUT = 1800
_COLOURS = re.compile(r"\x1b\[[0-9;?]*[ -/]*[@-~]")


class Pinned(Frozen):
    manifests: dict[str, str]
    refused: dict[str, str] = {}
    """The packages that cannot be had, with npm's code."""


class Built(Frozen):
    failure: str | None = None
    """The output of a build that failed."""
    visits: tuple[Visit, ...] = ()


@dataclass(frozen=True)
class _Shell:
    """In a scratch tree. Only what a command prints comes out of a sandbox."""

    ask: Callable[[str], tuple[Exit, bytes]]

    def run(self, folder: str, command: Sequence[str]) -> Exit:
        return self.ask(f"cd ./{shlex.quote(folder)} && {shlex.join(command)} >&2 </dev/null")[0]

    def read(self, path: str) -> bytes:
        """In parts, as a screenshot may be more than a command can print."""
        content = b""
        while True:
            rest = f"tail -c +{len(content) + 1} ./{shlex.quote(path)}"
            content += (part := self.ask(f"{rest} | head -c {LARGEST_ANSWER}")[1])
            if len(part) < LARGEST_ANSWER:
                return content


class Builder:
    """What is no fault of the app, such as a registry that is away, blocks the job."""

    def __init__(self, journal: Journal, app: App) -> None:
        self._journal, self._app = journal, app

    def pin(self, tree: Tree, packages: Sequence[str]) -> Pinned:
        """Add packages to the manifests, one at a time, so that each bad name is known."""
        app, log = self._app, self._log("packages")
        replies = {name: f".npm-reply-{number}" for number, name in enumerate(packages)}
        steps = [npm.add(app, name, reply) for name, reply in replies.items()]
        refused = {}
        with self._shell(tree, steps, log) as shell:
            for name, reply in replies.items():
                try:
                    error = json.loads(shell.read(app.path(reply))).get("error")
                except ValueError:
                    raise self._no_verdict("npm gave no answer.", log) from None
                if error and error.get("code") not in npm.UNFIT:
                    raise self._no_verdict(f"npm could not look {name} up.", log)
                if error:
                    refused[name] = error["code"]
            manifests = {path: shell.read(path).decode() for path in map(app.path, npm.MANIFESTS)}
        return Pinned(manifests=manifests, refused=refused)

    def build(self, tree: Tree, routes: Sequence[str]) -> Built:
        """Then, with a browser at hand, open each route."""
        app, name, browser = self._app, tree.commit[:12], self._browser()
        log, steps = self._log(f"{name}-build"), [npm.install(app.folder)]
        if browser:
            driver = texts_in(Path(__file__).with_name("browser"))
            tree = tree.edited({f"{_DRIVER}/{p}": text for p, text in driver.items()}, "Render")
            steps.append(npm.install(_DRIVER))
        with self._shell(tree, steps, log) as shell:
            start = log.stat().st_size if log.exists() else 0
            ended = shell.run(app.folder, app.stack.build)
            output = _COLOURS.sub("", log.read_bytes()[start:].decode(errors="replace"))
            if ended.timed_out or not 0 <= ended.code < 126 or "ENOSPC" in output:
                raise self._no_verdict(f"The build {ended.describe()}.", log)
            if not ended.ok:
                root = os.fsdecode(shell.ask("pwd -P")[1]).rstrip("\n")
                return Built(failure=output.replace(f"{root}/", "").replace("\0", ""))
            return Built(visits=self._visit(shell, browser, routes, log) if browser else ())

    def _visit(
        self, shell: _Shell, browser: str, routes: Sequence[str], log: Path
    ) -> tuple[Visit, ...]:
        serve = [*self._app.stack.serve, "0"]
        order = {"browser": browser, "folder": self._app.folder, "serve": serve, "routes": routes}
        if not shell.run(".", ["node", f"{_DRIVER}/visit.mjs", json.dumps(order)]).ok:
            how = "Set LANDING_BROWSER to another Chromium, or to nothing to do without."
            raise self._no_verdict(f"The pages could not be opened. {how}", log)
        visits = tuple(map(Visit.model_validate, json.loads(shell.read(f"{_DRIVER}/visits.json"))))
        remove(folder := self._journal.folder / SCREENSHOTS)
        folder.mkdir()
        for name in (Path(visit.screenshot).name for visit in visits if visit.screenshot):
            (folder / name).write_bytes(shell.read(f"{_DRIVER}/{name}"))
        return visits

    def _browser(self) -> str | None:
        if not (named := os.environ.get("LANDING_BROWSER")):
            return None if named == "" else next(filter(None, map(shutil.which, _BROWSERS)), None)
        if found := shutil.which(named):
            return os.path.abspath(found)
        raise self._no_verdict("LANDING_BROWSER names no program.")

    @contextmanager
    def _shell(self, tree: Tree, setup: Sequence[SetupStep], log: Path) -> Iterator[_Shell]:
        journal, dispatcher = self._journal, Dispatcher(self._journal.lane)
        context = RunContext(journal.lane.policy_at(journal.trunk), journal.stop)
        check = Check(name="generate", run=("sh",), env=self._app.stack.env, timeout=_TIMEOUT)
        job = Job(commit=tree.commit, check=check, setup=tuple(setup))

        def ask(script: str) -> tuple[Exit, bytes]:
            ended, output = lent(script, log, None)
            if journal.stop.is_set():
                raise StoppedError
            return ended, output

        try:
            with ExitStack() as held:
                held.enter_context(
                    dispatcher.slots(context.policy).take(check.name, 0, journal.stop, False)
                )
                lent = held.enter_context(dispatcher.lend(job, log, context, network=False))
                yield _Shell(ask)
        except OSError as error:
            if journal.stop.is_set():
                raise StoppedError from None
            raise self._no_verdict(f"{str(error.__cause__ or error).rstrip('.')}.", log) from None

    def _log(self, name: str) -> Path:
        (log := self._journal.logs / f"{name}.log").unlink(missing_ok=True)
        return log

    def _no_verdict(self, why: str, log: Path | None = None) -> JobStoppedError:
        where = f"Read {log}, mend" if log and tail(log, 1) else "Mend"
        how = f"{where} that, then run `landing job resume {self._journal.job.id}`."
        return JobStoppedError("blocked", "no-verdict", f"The app could not be checked. {why}", how)
