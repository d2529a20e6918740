"""`landing demo`."""

import importlib
import shlex
import sys
import threading
import time
from pathlib import Path

import click

from landing.entrypoints.cli.signals import on_stop_signals
from landing.entrypoints.demo.narrator import Narrator
from landing.entrypoints.demo.scenes import Play
from landing.entrypoints.demo.stage import staged, temporary_folder
from landing.entrypoints.terminal import emit, json_option
from landing.errors import SetupError

_OPENING = (
    "Ada is a small HTTP agent in a temporary repository. It has no model, and its changes are "
    "scripted. The lane, the tests and the restarts are real, and each ✓ is checked as you watch."
)


@click.command()
@click.argument("story", type=click.Choice(["refactor", "generate", "live"]), required=False)
@click.option("--keep", is_flag=True, help="Leave the repository and its lane there to play with.")
@json_option
def demo(story: str | None, keep: bool, as_json: bool) -> None:
    """Watch a small agent change itself, through a real lane and supervisor."""
    if sys.platform != "linux":
        raise SetupError("not-linux", "The supervisor needs Linux.", "Use a container, or WSL.")
    narrator, stopping, began = Narrator(stderr=as_json), threading.Event(), time.monotonic()
    if story:
        play = importlib.import_module(f"landing.entrypoints.demo.{story}")
        with on_stop_signals(stopping.set):
            play.perform(keep, as_json, stopping)
        return
    with on_stop_signals(stopping.set), temporary_folder(keep) as folder:
        narrator.say("Landing Lane: from a git branch to the running process", "bold")
        narrator.say(_OPENING)
        if keep:
            narrator.say(f"It is kept in {folder}")
        with narrator.speaking(), staged(folder, stopping, narrator.news) as stage:
            Play(stage, narrator).perform()
    seconds = round(time.monotonic() - began, 1)
    claims = sum(len(scene.claims) for scene in narrator.scenes)
    narrator.say()
    narrator.say(f"All {claims} claims held, in {seconds:.0f} s.", "bold green")
    if keep:
        _invite(narrator, stage.repository, stage.url)
    else:
        narrator.say("Ada is stopped, and its folder is gone. From here:")
        narrator.command("landing demo --keep", "keep Ada, to play with")
        narrator.command("landing init       ", "give your own repository a lane")
    if as_json:
        kept = stage.repository if keep else None
        emit({"scenes": narrator.scenes, "seconds": seconds, "repository": kept})


def _invite(narrator: Narrator, repository: Path, url: str) -> None:
    narrator.say("Ada is stopped, and its repository and lane are kept. From here:")
    narrator.command(f"cd {shlex.quote(str(repository))}")
    narrator.command("landing status", "every landing, and what is live")
    narrator.command("landing show 5", "the story of the fatal edit")
    narrator.command("landing up    ", f"the lane, its web page, and Ada at {url}")
    narrator.say("Then commit on a branch, and run `landing submit --wait`.")
