"""Would the tests notice?"""

from contextlib import closing

import pytest

from landing.guards.readers.syntax import Syntax
from landing.mutation import run as mutation
from landing.mutation.mutants import mutants_in, seeded
from landing.mutation.rules import choose
from tests.landing.checks.workers.fleet import Fleet
from tests.support.project import PYTEST, SHOP

CODE, TESTS = "shop/post.py", "tests/test_post.py"
POST = "def is_free(total, limit):\n    if total < limit:\n        raise ValueError(total)\n"
WEAK = "from shop.post import is_free\ndef test_free():\n    is_free(9, 5)\n"
STRONG = f"{WEAK}import pytest\ndef test_low():\n    pytest.raises(ValueError, is_free, 1, 5)\n"
JUDGE = PYTEST + '[[check]]\nname = "noticed"\njudge = "tests"\n'


def test_it_reports_the_fault_that_nothing_caught_and_leaves_no_trace(project):
    project.start().branch("post", {CODE: POST, TESTS: WEAK})
    before = project.git("for-each-ref"), len(project.events())

    reply = project.cli("judge", "post", "--json")

    assert reply.code == 1
    assert [(t["file"], t["line"], t["after"]) for t in reply.json["missed"]] == [(CODE, 3, "pass")]
    assert [t["caught_by"] for t in reply.json["caught"]] == [f"{TESTS}::test_free"]
    assert reply.json["tests"] == [TESTS]
    assert (project.git("for-each-ref"), len(project.events())) == before
    assert project.git("status", "--porcelain") == ""


def test_as_a_check_it_rejects_the_untested_landing_and_lands_its_fix(project):
    project.start(JUDGE)
    untested = project.submit("post", {CODE: POST})
    docs = project.submit("docs", {"README.md": "# Store\n"})
    project.run()

    rejected = project.show(untested)
    assert (rejected.reason, project.landed()) == ("check-failed", [docs])
    assert [(f.file, f.line) for f in rejected.failure.failures] == [(CODE, 2), (CODE, 3)]
    assert rejected.failure.reproduce == "landing judge --check noticed"
    assert f"Not caught: {CODE}:3" in project.cli("logs", untested).out

    assert project.land("post", {TESTS: STRONG}, start="post").state == "landed"
    assert project.on_trunk(CODE) == POST


def test_tests_that_fail_anyway_catch_nothing(project):
    project.start().branch("raise", {"shop/tax.py": "RATE = 25\n"})

    reply = project.cli("judge", "raise", "--json")

    assert (reply.code, reply.error) == (1, "tests-fail")


def test_a_fault_that_loops_for_ever_is_stopped_and_counts_as_caught(project, monkeypatch):
    monkeypatch.setattr(mutation, "_SLOWER", 1)
    monkeypatch.setattr(mutation, "_GRACE", 2)
    code = "import time\ndef wait(done):\n    while not done:\n        time.sleep(1)\n"
    test = "from shop.post import wait\ndef test_wait():\n    wait(True)\n"
    project.start().branch("wait", {CODE: code, TESTS: test})

    [tried] = mutation.judge(project.lane, "wait").caught

    assert tried.after == "while done:"
    assert "limit" in tried.caught_by


def test_moved_code_and_tests_take_no_faults(project):
    moved = {
        "shop/tax.py": None,
        "shop/vat.py": "RATE = 20\n",
        TESTS: WEAK,
        "shop/bad.py": "def (1",
    }
    project.start().branch("move", moved)

    reply = project.cli("judge", "move")

    assert reply.code == 0
    assert "No changed line" in reply.out
    assert "shop/bad.py cannot be parsed" in reply.out


@pytest.mark.parametrize(("policy", "code"), [("", "no-test-check"), (PYTEST, "unknown-check")])
def test_it_needs_a_check_that_runs_tests(project, policy, code):
    reply = project.start(policy).cli("judge", "--check", "types", "--json")

    assert (reply.code, reply.error) == (2, code)


def faults(new, old=""):
    return list(mutants_in(CODE, old.encode(), Syntax(CODE, new.encode())))


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("x = a is not b or c not in d", {"a is b", "b and c", "c in d"}),
        ("é = 'ü' + a // b", {"'ü' - a", "a * b"}),
        ("x += 1.5", {"x -= 1.5", "2.5"}),
        ("if ready: x = not True", {"not (ready)", "x = True", "not False"}),
        ("def f(a: L[1]) -> A | B: return a", {"return None"}),
        ("logger.info('%s', a + 1)  # 1 + 1", set()),
        ("if __name__ == '__main__': main(1)", set()),
    ],
)
def test_each_fault_is_one_small_edit_that_still_compiles(line, expected):
    text = f"\ufeffimport a\r\n{line}\r\n"
    found = faults(text)

    assert len(found) == len(expected)
    assert all(any(part in each.after for each in found) for part in expected)
    for each in found:
        content = seeded(Syntax(CODE, text.encode()), each)
        compile(content, CODE, "exec")
        assert content.decode().splitlines()[each.line - 1] == each.after


def test_only_changed_lines_take_faults():
    assert {each.line for each in faults("a = 1\nb = 3\nc = 4\n", "a = 1\nb = 2\nc = 4\n")} == {2}


def test_the_draw_depends_on_the_seed_and_not_on_where_the_lines_are():
    text = "".join(f"x{n} = a + b - c\n" for n in range(30))

    def drawn(source, seed):
        return [each.after for each in choose(faults(source), 5, seed)]

    assert drawn(text, 0) == drawn(f"# Note.\n\n{text}", 0) != drawn(text, 1)
    assert len({line.split()[0] for line in drawn(text, 0)}) == 5


@pytest.mark.needs("redis-server")
def test_a_worker_can_run_the_faults(project, tmp_path):
    with closing(Fleet(tmp_path)) as fleet:
        project.start(JUDGE, SHOP, "--broker", fleet.url)
        fleet.start_worker("far", project.path)

        rejected = project.land("post", {CODE: POST, TESTS: WEAK})

    assert [failure.id for failure in rejected.failure.failures] == [f"{CODE}:3"]
