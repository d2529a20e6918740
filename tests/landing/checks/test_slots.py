"""Each `Slots` here stands for a process of its own: they share only their folder."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from landing.checks.slots import Slots, StoppedError
from tests.support.project import until


def take(folder, check="tests", stated=None, stop=None, idle=False):
    slots = Slots(folder)
    slots.stated = stated
    return slots.take(check, 0, stop or threading.Event(), idle)


class Impatient(threading.Event):
    """Calls the job off as soon as it has to wait."""

    def wait(self, timeout=None):
        return True


@pytest.mark.parametrize(
    ("stated", "second", "fits"),
    [(None, "tests", False), (None, "types", True), (1, "types", False), (2, "tests", True)],
)
def test_slots_are_counted_across_processes(tmp_path, stated, second, fits):
    with take(tmp_path, stated=stated):
        try:
            with take(tmp_path, second, stated, Impatient()):
                started = True
        except StoppedError:
            started = False

    assert started == fits


def test_an_audit_has_ended_before_a_check_of_the_queue_starts(tmp_path):
    stop, order = threading.Event(), []

    def check():
        with take(tmp_path):
            order.append("check")

    with ThreadPoolExecutor() as pool, take(tmp_path, stop=stop, idle=True):
        pool.submit(check)
        until(stop.is_set)
        order.append("audit ended")

    assert order == ["audit ended", "check"]


def test_an_audit_does_not_start_beside_any_check(tmp_path):
    with take(tmp_path, "types"), pytest.raises(StoppedError), take(tmp_path, idle=True):
        pass
