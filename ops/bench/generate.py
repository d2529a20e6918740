"""How long six pages wait for their author, against one. Each answer takes a fixed time.

The wait is the `pages` stage: the skills, the pages and their commit. Nothing is built, as the
pages have a forbidden import and the budget ends at their repair.
"""

import argparse
import itertools
import json
import sys
import tempfile
from pathlib import Path

from landing.authoring import commands
from landing.model import authoring as events
from ops.bench.support import Scratch, print_table

AUTHOR = """
import json, sys, time
request, (delay, pages, sections) = json.load(sys.stdin), map(json.loads, sys.argv[1:])
time.sleep(delay)
page = {"title": "A page", "sections": [{"type": "hero", "purpose": "To begin."}] * sections}
answer = dict(name="A site", summary="", keywords=[], facts=[], markdown="", tokens={}, files=[])
answer.update(skill="bold", pages=[{**page, "route": f"/p{n}"} for n in range(pages)])
if request["kind"] == "generate.page":
    answer["files"] = [{**request["input"]["files"][-1], "content": 'import "next/font/google";'}]
json.dump(answer, sys.stdout)
"""
CASES = ((1, 6), (3, 18), (3, 6), (3, 4))
"""Sections on a page, and `parallel`."""


def wait(delay: float, pages: int, sections: int, parallel: int) -> tuple[float, int]:
    """Seconds, and the most requests that were out at once."""
    command = [sys.executable, "-S", "author.py", *map(str, (delay, pages, sections))]
    policy = f"[author]\ncommand = {json.dumps(command)}\nparallel = {parallel}\n"
    policy += f"max_requests = {6 + pages * (sections + 1)}\n"
    files = {"author.py": AUTHOR, "landing.toml": policy}
    with tempfile.TemporaryDirectory() as folder, Scratch(Path(folder), files).init() as lane:
        job = commands.generate(lane, b"A site.", "site").run()
        with lane.store.read() as reader:
            history = list(reader.stream(events.job_stream(job.id)))
    if (job.reason, job.stage) != ("budget", "build"):
        raise SystemExit(f"The job stopped at {job.stage}: {job.message}")
    began = {it.event.stage: it.at for it in history if isinstance(it.event, events.StageEntered)}
    change = {events.RequestSent: 1, events.RequestAnswered: -1}
    out = itertools.accumulate(change.get(type(it.event), 0) for it in history)
    return (began["build"] - began["pages"]).total_seconds(), max(out)


def row(delay: float, sections: int, parallel: int) -> list[object]:
    (one, _), (six, most) = (wait(delay, pages, sections, parallel) for pages in (1, 6))
    return [sections, parallel, most, f"{one:.1f} s", f"{six:.1f} s", f"{six / one:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--delay", type=float, default=2, help="seconds for one answer")
    parser.add_argument("--cases", type=int, default=len(CASES), help="how many rows to measure")
    given = parser.parse_args()
    header = ("Sections a page", "`parallel`", "Most at once", "One page", "Six pages", "Ratio")
    print_table(header, (row(given.delay, *case) for case in CASES[: given.cases]))


if __name__ == "__main__":
    main()
