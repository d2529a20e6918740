"""What the demos of authoring share: a small repository with a lane, and a story told in it."""

import json
import os
import shlex
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from string import Template
from typing import Any, NamedTuple

from deploy.runtime import process
from landing.entrypoints.demo.narrator import Narrator
from landing.entrypoints.demo.stage import DemoFailedError, temporary_folder
from landing.entrypoints.terminal import emit
from landing.git.gateway import Git, require_recent_git


class Sample:
    """Its files are the templates in the folder `name`, beside this module."""

    def __init__(
        self, folder: Path, name: str, narrator: Narrator, stopping: threading.Event
    ) -> None:
        self._folder, self._narrator, self._stopping = folder, narrator, stopping
        self.path, source = folder / name, Path(__file__).with_name(name)
        python = json.dumps(sys.executable, ensure_ascii=False)
        for template in source.rglob("*.tmpl"):
            file = self.path / template.relative_to(source).with_suffix("")
            file.parent.mkdir(parents=True, exist_ok=True)
            text = Template(template.read_text("utf-8")).safe_substitute(python=python)
            file.write_text(text, "utf-8")
        self.git = Git(self.path, isolated=True)
        self.git.run("init", "--initial-branch=main", "--template=")
        self.git.run("config", "user.name", name.title())
        self.git.run("config", "user.email", f"{name}@localhost")
        self.git.run("add", "--all")
        self.git.run("commit", "-m", f"Add {name.title()}")
        self._run("init", "--home", str(folder / "home"))

    def landing(self, *arguments: str, replies: bool = True, stdin: str | None = None) -> Any:
        """`stdin` names one of its files."""
        self._narrator.command(shlex.join(["landing", *arguments]) + f" < {stdin}" * bool(stdin))
        output = self._run(*arguments, *["--json"] * replies, stdin=stdin)
        return json.loads(output) if replies else None

    def told(self, job: Any, topic: str, claim: str, words: str) -> None:
        """Make a claim that holds if a line of the job's report has these words."""
        lines = Path(job["report"]).read_text("utf-8").splitlines()
        found = [line.removeprefix("- ") for line in lines if line[:2] == "- " and words in line]
        self._narrator.claim(topic, claim, found)
        self._narrator.detail(found[-1])

    def _run(self, *arguments: str, stdin: str | None = None) -> bytes:
        env = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("LANDING_", "GIT_")) or name == "LANDING_BROWSER"
        }
        reply, log = self._folder / "reply.json", self._folder / "landing.log"
        reply.unlink(missing_ok=True)
        ended = process.run(
            (sys.executable, "-m", "landing_launcher", *arguments),
            cwd=self.path,
            env=env | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"},
            log=log,
            stdin=self.path / stdin if stdin else Path(os.devnull),
            stdout=reply,
            timeout=1200,
            cancel=self._stopping,
        )
        if ended.cancelled:
            raise KeyboardInterrupt
        if ended.code not in (0, 3):
            said = process.tail(reply, 1000) or process.tail(log, 1000)
            raise DemoFailedError(f"`landing {arguments[0]}` {ended.describe()}: {said.strip()}")
        return reply.read_bytes()


class Story(NamedTuple):
    name: str
    """As in `landing demo NAME`."""
    sample: str
    title: str
    opening: str
    play: Callable[[Sample, Narrator], Any]
    """Returns the job."""

    def perform(self, keep: bool, as_json: bool, stopping: threading.Event) -> None:
        require_recent_git()
        narrator, began = Narrator(stderr=as_json), time.monotonic()
        with temporary_folder(keep) as folder:
            narrator.say(f"Landing Lane: {self.title}", "bold")
            narrator.say(self.opening)
            with narrator.speaking():
                sample = Sample(folder, self.sample, narrator, stopping)
                job = self.play(sample, narrator)
        seconds = round(time.monotonic() - began, 1)
        narrator.say()
        claims = sum(len(scene.claims) for scene in narrator.scenes)
        narrator.say(f"All {claims} claims held, in {seconds:.0f} s.", "bold green")
        if keep:
            narrator.command(f"cd {shlex.quote(str(sample.path))}")
            narrator.command("landing job show 1", "the job, and where its report is")
        else:
            why = f"keep {self.sample.title()}, and read the job's report"
            narrator.command(f"landing demo {self.name} --keep", why)
        if as_json:
            told = {"author": "scripted", "scenes": narrator.scenes, "job": job, "seconds": seconds}
            emit(told | {"repository": sample.path if keep else None})
