"""All that can be found out before a job begins, so that a mistake costs no request."""

import base64
import os
import re
import shutil
import tempfile
from pathlib import Path

from deploy.model.text import listed
from deploy.runtime import process
from landing.authoring.generate import stacks
from landing.authoring.generate.rules import order as rules
from landing.authoring.generate.rules.app import App
from landing.authoring.generate.rules.order import Order
from landing.authoring.jobs.tree import Tree
from landing.errors import SetupError
from landing.git.gateway import Git
from landing.lane.context import Lane

_GET_NODE = "Install Node 20.19 or newer, or 22.12 or newer, with npm, and put it on PATH."


def take_order(
    lane: Lane, trunk: str, brief: bytes, into: str, screenshot: Path | None, stack: str | None
) -> Order:
    text = rules.read_brief(brief)
    if os.path.isfile(lane.caller.directory / text):
        message = f"The brief is only the name of the file {listed([text])}."
        raise SetupError(
            "bad-brief", message, "Give the text itself, or `-` and the file on stdin."
        )
    order = Order(
        brief=text,
        app=App(
            folder=_empty_folder(lane, trunk, into), stack=stacks.load(stack or stacks.DEFAULT)
        ),
        screenshot=_png(screenshot) if screenshot else None,
    )
    require_node()
    return order


def require_node() -> None:
    if absent := [program for program in ("node", "npm") if not shutil.which(program)]:
        message = f"An app is built with Node, and {absent[0]} is not on PATH."
        raise SetupError("node-missing", message, _GET_NODE)
    with tempfile.TemporaryDirectory(prefix="landing-") as folder:
        log = Path(folder, "log")
        process.run(("node", "--version"), cwd=Path(folder), env=os.environ, log=log, timeout=120)
        said = process.tail(log, 200).strip()
    if not (found := re.search(r"v(\d+)\.(\d+)", said)):
        raise SetupError("node-missing", f"Node does not start. {said}".strip(), _GET_NODE)
    version = int(found[1]), int(found[2])
    if version < (20, 19) or (21, 0) <= version < (22, 12):
        raise SetupError("node-too-old", f"The stacks do not run on Node {found[0]}.", _GET_NODE)


def _empty_folder(lane: Lane, trunk: str, into: str) -> str:
    """`into` starts where the caller is, as a path given to git does."""
    if not into.strip() or "\0" in into:
        raise rules.bad_folder(repr(into), "has no name")
    here = lane.caller.directory.resolve()
    top = Git(here).run("rev-parse", "--show-toplevel", ok=None)
    root = Path(top.text).resolve() if top.code == 0 else here
    if not (place := Path(os.path.realpath(here / into))).is_relative_to(root):
        raise rules.bad_folder(into, "is outside the repository")
    folder = "/".join(place.relative_to(root).parts)
    rules.require_room(folder, Tree(lane, trunk).modes)
    checkouts = (root if top.code == 0 else None, lane.manifest.checkout)
    for checkout in filter(None, checkouts):
        try:
            names = sorted(set(os.listdir(checkout / folder)) - set(rules.KEEPS_A_FOLDER))
        except FileNotFoundError:
            continue
        except OSError as error:
            raise rules.bad_folder(folder, f"cannot be used: {error.strerror}") from None
        if names:
            raise rules.not_empty(folder, f"it has {listed(names)} in {checkout}")
    return folder


def _png(file: Path) -> str:
    try:
        with file.open("rb") as opened:
            content = opened.read(rules.LARGEST_SCREENSHOT + 1)
    except (OSError, ValueError) as error:
        raise rules.unreadable_screenshot(str(error)) from None
    rules.require_png(content)
    return base64.b64encode(content).decode()
