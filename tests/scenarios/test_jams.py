"""No one landing stops the lane, or takes a check away from another."""

import pytest

from landing import loop
from landing.queue import admission, blame, candidates, verify
from tests.support.checks import check
from tests.support.project import until
from tests.support.resident import resident, settled

LINT = check("lint", "! grep -rq BAD shop")


def test_a_batch_runs_a_check_that_only_one_member_would(project):
    project.start(LINT + check("build", "! grep -rq BAD ui", tiers=[2]))
    ui = project.submit("ui", {"ui/app.js": "BAD\n"})
    core = project.submit("core", {"shop/a.py": "A = 1\n"})
    project.run()
    assert [project.show(each).state for each in (ui, core)] == ["rejected", "landed"]

    mixed = project.land("mixed", {"ui/app.js": "BAD\n", "shop/a.py": "A = 2\n"})
    assert (mixed.state, len(mixed.verification.warnings)) == ("landed", 1)


def test_settings_nested_past_any_parser_are_rejected(project):
    project.start()
    deep = project.submit("deep", {"pyproject.toml": f"a = {'[' * 5000}{']' * 5000}\n"})
    good = project.submit("good", {"shop/a.py": "A = 1\n"})
    project.run()
    assert [project.show(each).state for each in (deep, good)] == ["rejected", "landed"]


@pytest.mark.parametrize(
    ("owner", "step", "members"),
    [
        (admission, "merge_landing", lambda lane, base, landing, reverted: [landing.id]),
        (candidates, "begin", lambda lane, policy, members: [each.landing.id for each in members]),
        (verify.Verifier, "verify", lambda self, known: self._batch.landings),
        (blame.BaseComparison, "conclude", lambda self: self.batch.landings),
    ],
    ids=["merging", "planning", "verifying", "comparing"],
)
def test_an_unexpected_error_holds_its_landing_alone(project, monkeypatch, owner, step, members):
    project.start(LINT)
    real = getattr(owner, step)

    def faulty(*arguments):
        if odd in members(*arguments):
            raise ZeroDivisionError("no such luck")
        return real(*arguments)

    monkeypatch.setattr(owner, step, faulty)
    first, odd, last = (
        project.submit(name, {f"shop/{name}.py": f"{name} = 1\n"}) for name in ("A", "BAD", "C")
    )
    project.run()

    assert (project.landed(), project.fate(odd)) == ([first, last], ("held", "no-verdict"))
    assert "ZeroDivisionError: no such luck" in project.cli("logs", odd).out


def test_an_error_beside_the_queue_shows_in_status_and_the_queue_goes_on(project, monkeypatch):
    project.start(LINT)
    monkeypatch.setattr(loop, "plan_deploy", lambda *_: 1 / 0)
    with resident(project):
        assert settled(project, project.submit("a", {"shop/a.py": "A = 1\n"})) == [("landed", None)]
        until(lambda: [each.code for each in project.status().problems] == ["internal-error"])


def test_status_stays_small_and_show_gives_everything(project):
    project.start("")
    landing = project.land("many", {f"docs/{number}.md": "" for number in range(300)})

    [listed] = project.status().landings

    assert (len(listed.verification.paths), listed.omitted) == (100, {"verification.paths": 200})
    assert len(landing.verification.paths) == 300
