"""Work goes on in the lane that a release left."""

from ops.snapshot.driver import until


def the_one(shown, state):
    [landing] = [each["id"] for each in shown["status"]["landings"] if each["state"] == state]
    return landing


def test_the_queued_landing_lands_in_the_old_release(lane, shown):
    lane.ask("run", "--once")
    assert lane.ask("show", the_one(shown, "queued"))["state"] == "running"
    assert (lane.home / "current/prompts/system.md").read_text() == "Be patient.\n"


def test_the_held_landing_lands_once_it_is_approved(lane, shown):
    held = the_one(shown, "held")
    lane.ask("run", "--once")
    assert lane.ask("show", held)["state"] == "held"
    lane.ask("approve", held)
    lane.ask("run", "--once")
    assert lane.ask("show", held)["state"] == "running"
    assert lane.git("show", "main:SAFETY.md") == "Ask first.\n"


def test_a_new_landing_gets_the_next_id(lane, shown):
    last = max(each["id"] for each in shown["status"]["landings"])
    assert lane.submit("new", {"new.md": "New.\n"}) == last + 1


def test_the_old_release_starts_and_a_new_one_rolls_back_to_it(lane, shown):
    old, starts = shown["status"]["live"]["release"], lane.home / "shared/data/starts"
    earlier = starts.read_text().split()

    def started():
        return starts.read_text().split()

    with lane.spawn("supervise"):
        until(lambda: started() != earlier, "the old release")
        assert started() == [*earlier, old]

        landing = lane.land("new", {"new.txt": "New.\n"})
        new = lane.wait(landing)["deploy"]["release"]
        assert started() == [*earlier, old, new]
        assert lane.ask("deploy", "history")[-1]["id"] == shown["deploy history"][-1]["id"] + 1

        lane.ask("deploy", "rollback")
        assert lane.ask("show", landing)["state"] == "rolled-back"
        assert lane.ask("status")["live"]["release"] == old
        # The snapshot is back, without the new release's line.
        until(lambda: started() == [*earlier, old, old], "the old release and its state")
