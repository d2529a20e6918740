"""Does the API slow down as history grows? `python -m ops.bench.http [LANDINGS]`

Two lanes, one young and one old, each have a real `landing serve`. Requests take turns between
them, so that both meet the same load.
"""

import json
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from http.client import HTTPConnection
from pathlib import Path

from landing.submit.commands import submit
from ops.bench.support import LANDING, Scratch, fill, print_table, seconds

YOUNG, OPEN, ROUNDS = 100, 5, 101
PATHS = (
    "/api/status",
    "/api/landings",
    "/api/landings?agent=a3&limit=10",
    "/api/landings/50/story",
    "/api/figures",
    "/metrics",
)


@contextmanager
def served(folder: Path, landings: int) -> Iterator[HTTPConnection]:
    scratch = Scratch(folder, {"landing.toml": ""})
    branches = {f"open-{n}": {f"{n}.py": ""} for n in range(OPEN)}
    scratch.branches(branches)
    with scratch.init() as lane:
        fill(lane, landings)
        for branch in branches:
            submit(lane, branch)
    command, pipe = [LANDING, "serve", "--port", "0", "--json"], subprocess.PIPE
    with subprocess.Popen(command, cwd=scratch.path, stdout=pipe, stderr=pipe) as server:
        try:
            assert server.stdout is not None
            address = json.loads(server.stdout.readline())["url"].removeprefix("http://")
            with closing(HTTPConnection(address)) as connection:
                yield connection
        finally:
            server.terminate()


def get(connection: HTTPConnection, path: str) -> None:
    connection.request("GET", path)
    reply = connection.getresponse()
    body = reply.read()
    if reply.status != 200:
        raise SystemExit(f"{path}: {body.decode()}")


def row(path: str, *lanes: HTTPConnection) -> list[str]:
    rounds = [[seconds(partial(get, lane, path)) for lane in lanes] for _ in range(ROUNDS)]
    young, old = map(statistics.median, zip(*rounds, strict=True))
    return [f"`{path}`", f"{young * 1000:.1f}", f"{old * 1000:.1f}", f"{old / young:.2f}"]


def main() -> None:
    count = int(sys.argv[1]) if sys.argv[1:] else 100_000
    with (
        tempfile.TemporaryDirectory() as folder,
        served(Path(folder, "young"), YOUNG) as young,
        served(Path(folder, "old"), count) as old,
    ):
        rows = [row(path, young, old) for path in PATHS]
    print_table(["Request", f"{YOUNG} landings, ms", f"{count:,} landings, ms", "Ratio"], rows)


if __name__ == "__main__":
    main()
