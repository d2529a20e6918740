"""Live variants in a real dev server. At a terminal the choice is yours, and else it is played."""

import os
import re
import select
import shutil
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any, TypeVar

from deploy.runtime import process
from landing.authoring.jobs import drive
from landing.authoring.live import commands
from landing.entrypoints.demo.narrator import Narrator
from landing.entrypoints.demo.sample import Sample, Story
from landing.entrypoints.demo.stage import DemoFailedError
from landing.errors import SetupError
from landing.wiring import open_lane

_Found = TypeVar("_Found")
_OPENING = (
    "Teahouse is one page on Vite, in a temporary repository. Its author is scripted: no model is "
    "asked. The dev server, the bar and the landing are real, and each ✓ is checked as you watch."
)
_HEADLESS = (
    *("--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", *["--no-sandbox"] * (os.geteuid() == 0)),
)
_LOOK_EVERY, _MOST_LOOKS = 0.25, 2400


def perform(keep: bool, as_json: bool, stopping: threading.Event) -> None:
    if shutil.which("npm") is None:
        raise SetupError("node-missing", "This demo runs Vite, and needs npm.", "Install Node.js.")

    def play(teahouse: Sample, narrator: Narrator) -> Any:
        with ExitStack() as running:
            is_attended = sys.stdin.isatty() and not as_json
            return _Play(teahouse, narrator, stopping, running).perform(is_attended)

    title = "variants of an element, compared in the running page"
    Story("live", "teahouse", title, _OPENING, play).perform(keep, as_json, stopping)


class _Play:
    def __init__(
        self, teahouse: Sample, narrator: Narrator, stopping: threading.Event, running: ExitStack
    ) -> None:
        self._app, self._narrator = teahouse, narrator
        self._stopping, self._running = stopping, running
        self._lane = running.enter_context(open_lane(teahouse.path))
        self._trees: dict[str, process.ProcessTree] = {}
        self._job = partial(drive.show, self._lane, 1)

    def perform(self, is_attended: bool) -> Any:
        app, narrator = self._app, self._narrator
        url = self._serve()

        narrator.scene("variants", "An element is picked, and the author offers variants")
        job = app.landing("live", "ask", "index.html:14", "Make the offer stand out")
        states = [each["state"] for each in job["variants"]]
        narrator.claim("job", "Three variants wait for a choice.", len(states) == 3)
        if is_attended:
            narrator.say(f"   Open {url} to compare, tune and accept. Or press Enter.", "bold")
            while not self._job().has_ended and not select.select([sys.stdin], [], [], 0.5)[0]:
                self._heed_a_stop()
        if not self._job().has_ended:
            self._choose(url)

        narrator.scene("sweep", "Nothing of the preview stays")
        app.landing("live", "stop")
        is_clean = app.git.run(
            "grep", "-qE", "landing-live|-p-", "--", "*.html", "*.css", ok=(0, 1)
        )
        narrator.claim("source", "It has no marker and no parameter.", is_clean.code)
        return self._job()

    def _serve(self) -> str:
        self._narrator.scene("start", "The bar joins a running dev server")
        self._narrator.command("npm install && npx vite")
        quiet = ("--ignore-scripts", "--no-audit", "--no-fund", "--no-package-lock")
        ended = self._start("npm", "npm", "install", *quiet).wait(600, self._stopping)
        self._heed_a_stop()
        if not (ended and ended.ok):
            raise DemoFailedError(f"Vite could not be installed: {self._log('npm')}")
        self._start("vite", "node_modules/.bin/vite", "--host", "127.0.0.1")
        url = self._until("vite", lambda: re.search(r"http://\S+:\d+/", self._log("vite")))[0]
        self._narrator.command(f"landing live --url {url}")
        self._start("live", sys.executable, "-m", "landing_launcher", "live", "--url", url)
        self._until("live", lambda: "Alt+L" in self._log("live"))
        roots = commands.status(self._lane).roots
        is_found = roots and roots.app == roots.context == self._app.path
        self._narrator.claim("roots", "It finds the app and its DESIGN.md.", is_found)
        return url

    def _choose(self, url: str) -> None:
        app, narrator = self._app, self._narrator
        if browser := shutil.which(os.environ.get("LANDING_BROWSER", "chromium")):
            profile = f"--user-data-dir={app.path.parent / 'profile'}"
            self._start("browser", browser, *_HEADLESS, profile, url)
            ends = {"mounted", "failed"}
            self._until("browser", lambda: {each.state for each in self._job().variants} <= ends)
            have_mounted = {each.state for each in self._job().variants} == {"mounted"}
            narrator.claim("browser", "Chromium says that all three have mounted.", have_mounted)
        else:
            narrator.aside("There is no Chromium here, so none is said to have rendered.")

        narrator.scene("accept", "One is tuned and accepted, and lands")
        tuned = ("--set", "space=40", "--set", "tone=ink", "--set", "shadow=false")
        job = app.landing("live", "accept", "1", "2", *tuned, "--submit")
        app.landing("run", "--once", replies=False)
        landing = app.landing("wait", str(job["landing"]), "--timeout", "0")
        narrator.claim("landing", "It passes the lane's gate.", landing["state"] == "landed")
        sheet = app.git.run("show", "main:style.css").text
        is_merged = sheet.count(".offer {") == 1 and "padding: 40px" in sheet
        narrator.claim("css", "The old rule is replaced, with the tuned values.", is_merged)
        for line in filter(None, sheet[sheet.index(".offer {") :].splitlines()):
            narrator.detail(line)

    def _start(self, name: str, *command: str) -> process.ProcessTree:
        env = {k: v for k, v in os.environ.items() if not k.startswith(("LANDING_", "GIT_"))}
        env |= {"NO_COLOR": "1", "CI": "true"}  # Or Vite would end with its stdin.
        log = self._app.path.parent / f"{name}.log"
        tree = process.start(command, cwd=self._app.path, env=env, log=log)
        self._trees[name] = tree
        return self._running.enter_context(tree)

    def _log(self, name: str) -> str:
        return process.tail(self._app.path.parent / f"{name}.log").strip()

    def _until(self, name: str, look: Callable[[], _Found | None]) -> _Found:
        for _ in range(_MOST_LOOKS):
            if found := look():
                return found
            if self._trees[name].wait(_LOOK_EVERY, self._stopping):
                break
            self._heed_a_stop()
        raise DemoFailedError(f"The demo waited for {name} in vain: {self._log(name)}")

    def _heed_a_stop(self) -> None:
        if self._stopping.is_set():
            raise KeyboardInterrupt
