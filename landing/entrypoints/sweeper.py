"""Sleeps beside `landing live`, and sweeps the checkout if that is killed outright.

Its guardian sends it SIGTERM then. A helper that ends well has swept, and kills it.
"""

import signal
import sys
import threading
from pathlib import Path


def main(repository: Path) -> None:
    is_alone = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: is_alone.set())
    is_alone.wait()

    from landing.authoring.live import commands, roots
    from landing.wiring import open_lane

    with open_lane(repository) as lane:
        # Whoever else has the lock has swept, or is about to.
        if lock := roots.own(roots.state_of(lane), patience=1):
            with lock:
                commands.clean_up(lane)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
