"""Runs `landing ARGUMENTS` again and again, until it ends by itself or by TERM.

It gets a `kill -9` just before, and just after, the commit of each kind of deploy event. Each such
point is used once, and noted in the file that KILLS names.
"""

import os
import signal
import sys
from contextlib import contextmanager
from pathlib import Path

import landing.entrypoints.cli.loops.run
import landing.rollout.supervise
import landing.wiring  # noqa: F401  # Imported once here, and not by each child.
from eventstore import Store
from landing.entrypoints import cli

KILLS = Path(os.environ["KILLS"])
real_write = Store.write


def die_once(when, types):
    if types and (point := f"{when} {types[0]}") not in KILLS.read_text().splitlines():
        with KILLS.open("a") as file:
            file.write(f"{point}\n")
        os.kill(os.getpid(), signal.SIGKILL)


@contextmanager
def fatal_write(store):
    with real_write(store) as writer:
        position = writer.position()
        yield writer
        types = [each.event.type for each in writer.events(position) if each.stream == "deploy"]
        die_once("before", types)
    die_once("after", types)


def main():
    Store.write = fatal_write
    # Waited for and not handled, so that a TERM between two children leaves no orphan.
    awaited = {signal.SIGTERM, signal.SIGCHLD}
    signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
    while True:
        if (child := os.fork()) == 0:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, awaited)
            os._exit(cli.run(sys.argv[1:]))
        stopping = False
        while not (ended := os.waitpid(child, os.WNOHANG))[0]:
            if signal.sigwait(awaited) == signal.SIGTERM:
                stopping = True
                os.kill(child, signal.SIGTERM)
        if (code := os.waitstatus_to_exitcode(ended[1])) != -signal.SIGKILL or stopping:
            sys.exit(code)


if __name__ == "__main__":
    main()
