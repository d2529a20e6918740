"""A resident lane in a thread of the test's own process."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from landing.wiring import loop_of, open_lane
from tests.support.project import until


@contextmanager
def resident(project, **options):
    with open_lane(project.path, **options) as lane, ThreadPoolExecutor(1) as thread:
        loop = loop_of(lane)

        def run():
            with loop:
                loop.run()

        running = thread.submit(run)
        try:
            yield
        finally:
            loop.stop()
            running.result()


def settled(project, *landings):
    """Wait until each landing is done or held, and return their fates."""

    def at_rest(view):
        return view.done or view.state == "held"

    until(lambda: all(at_rest(project.show(each)) for each in landings))
    return [project.fate(each) for each in landings]
