"""A refactor from its spec to trunk, by the commands that a user would type."""

import json
import os
import shlex
import sys
import threading
import time
from pathlib import Path
from string import Template
from typing import Any

from deploy.runtime import process
from landing.entrypoints.demo.narrator import Narrator
from landing.entrypoints.demo.stage import DemoFailedError, temporary_folder
from landing.entrypoints.terminal import emit
from landing.git.gateway import Git, require_recent_git

_OPENING = (
    "Shelf is a small library in a temporary repository. Its author is scripted: no model is "
    "asked, and its mistakes are staged. The pipeline, the tests and the landing are real, and "
    "each ✓ is checked as you watch."
)
_IDENTITY = {"user.name": "Shelf", "user.email": "shelf@localhost"}


def perform(keep: bool, as_json: bool, stopping: threading.Event) -> None:
    require_recent_git()
    narrator, began = Narrator(stderr=as_json), time.monotonic()
    with temporary_folder(keep) as folder:
        narrator.say("Landing Lane: many files changed, and their behaviour kept", "bold")
        narrator.say(_OPENING)
        with narrator.speaking():
            shelf = _Shelf(folder, narrator, stopping)
            job = _play(shelf, narrator)
    seconds = round(time.monotonic() - began, 1)
    narrator.say()
    claims = sum(len(scene.claims) for scene in narrator.scenes)
    narrator.say(f"All {claims} claims held, in {seconds:.0f} s.", "bold green")
    if keep:
        narrator.command(f"cd {shlex.quote(str(shelf.path))}")
        narrator.command("landing job show 1", "the job, and where its report is")
    else:
        narrator.command("landing demo refactor --keep", "keep Shelf, and read the job's report")
    if as_json:
        told = {"author": "scripted", "scenes": narrator.scenes, "job": job, "seconds": seconds}
        emit(told | {"repository": shelf.path if keep else None})


def _play(shelf: "_Shelf", narrator: Narrator) -> Any:
    def told(topic: str, claim: str, words: str) -> None:
        lines = Path(job["report"]).read_text("utf-8").splitlines()
        found = [line.removeprefix("- ") for line in lines if line[:2] == "- " and words in line]
        narrator.claim(topic, claim, found)
        narrator.detail(found[-1])

    narrator.scene("scope", "Nothing is asked before an operator has seen the scope")
    baseline = shelf.git.run("rev-parse", "main").text
    job = shelf.landing("refactor", "refactor.toml")
    waits = job["reason"] == "approval" and job["metrics"]["requests"] == 0
    narrator.claim("scope", "The baseline passes, and the job waits for approval.", waits)
    for line in job["approval"]["text"].splitlines():
        narrator.detail(line)

    narrator.scene("rules", "The tests and the rules are tried before they are trusted")
    job = shelf.landing("job", "approve", "1")
    told("tests", "Seeded faults show a gap in the tests.", "As they are")
    told("tests", "The author closes it.", "In version 1")
    told(
        "bakeoff", "A conversion made without the rules shows that one is missing.", "rule_missing"
    )
    told("pilot", "The amended rules pass on the sample.", "The pilot holds")
    narrator.claim("rules", "The rulebook waits for approval.", job["stage"] == "rulebook")

    narrator.scene("batches", "A batch that differs is rolled back, and the rules are mended")
    job = shelf.landing("job", "approve", "1")
    told("batch 1", "Files that import nothing go first.", "Batch 1 holds")
    told("batch 2", "The tests pass, but the differential does not.", "pass 3 is rolled back")
    told("rules", "The third error of a class revises the rules.", "Version 3 comes of")
    narrator.detail(job["approval"]["text"].splitlines()[-1])
    is_untouched = shelf.git.run("rev-parse", "main").text == baseline
    narrator.claim("trunk", "Trunk has not moved.", is_untouched)

    narrator.scene("landing", "It ends in one ordinary landing")
    job = shelf.landing("job", "approve", "1")
    told("batch 2", "Generated again from the new rules, it holds.", "Batch 2 holds")
    shelf.landing("run", "--once", replies=False)
    landing = shelf.landing("wait", str(job["landing"]), "--timeout", "0")
    narrator.claim("landing", "It passes the lane's gate.", landing["state"] == "landed")
    is_gone = shelf.git.run("grep", "-qF", "os.path", "main", "--", "shelf", ok=(0, 1)).code
    narrator.claim("trunk", "No use of os.path is left.", is_gone)
    lesson = shelf.git.run("show", "main:AGENTS.md").text.splitlines()[-1]
    narrator.claim("lesson", "AGENTS.md has what went wrong.", "Path.parent" in lesson)
    narrator.detail(lesson.removeprefix("- "))
    return job


class _Shelf:
    def __init__(self, folder: Path, narrator: Narrator, stopping: threading.Event) -> None:
        self._folder, self._narrator, self._stopping = folder, narrator, stopping
        self.path, source = folder / "shelf", Path(__file__).with_name("shelf")
        python = json.dumps(sys.executable, ensure_ascii=False)
        for template in source.rglob("*.tmpl"):
            file = self.path / template.relative_to(source).with_suffix("")
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(
                Template(template.read_text("utf-8")).substitute(python=python), "utf-8"
            )
        self.git = Git(self.path, isolated=True)
        self.git.run("init", "--initial-branch=main", "--template=")
        for setting in _IDENTITY.items():
            self.git.run("config", *setting)
        self.git.run("add", "--all")
        self.git.run("commit", "-m", "Add Shelf")
        self._run("init", "--home", str(folder / "home"))

    def landing(self, *arguments: str, replies: bool = True) -> Any:
        self._narrator.command(shlex.join(["landing", *arguments]))
        output = self._run(*arguments, *["--json"] * replies)
        return json.loads(output) if replies else None

    def _run(self, *arguments: str) -> bytes:
        theirs = ("LANDING_", "GIT_")
        env = {name: value for name, value in os.environ.items() if not name.startswith(theirs)}
        reply, log = self._folder / "reply.json", self._folder / "landing.log"
        reply.unlink(missing_ok=True)
        ended = process.run(
            (sys.executable, "-m", "landing_launcher", *arguments),
            cwd=self.path,
            env=env | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"},
            log=log,
            stdout=reply,
            timeout=600,
            cancel=self._stopping,
        )
        if ended.cancelled:
            raise KeyboardInterrupt
        if ended.code not in (0, 3):
            said = process.tail(reply, 1000) or process.tail(log, 1000)
            raise DemoFailedError(f"`landing {arguments[0]}` {ended.describe()}: {said.strip()}")
        return reply.read_bytes()
