import json
import textwrap

import pytest

from landing.authoring.repair.rules import MOST_TEXT, hand_over, off_limits
from landing.policy.tables import parse_policy
from landing.wiring import loop_of
from tests.support.project import PATHS, PYTEST, SHOP, until
from tests.support.proposals import digest

TAX = "shop/tax.py"
BROKEN = {TAX: "RATE = 0\n"}
RATE = """
[[check]]
name = "rate"
run = "grep -q 20 shop/tax.py"
"""
PREAMBLE = """
import json, os, pathlib, sys, time
request, folder = json.load(sys.stdin), pathlib.Path({folder!r})
with open(folder / "requests", "a") as requests:
    print(json.dumps(request | {{"env": dict(os.environ)}}), file=requests)
digests = {{file["path"]: file["beforeDigest"] for file in request["files"]}}
def write(path, content):
    file = {{"path": path, "beforeDigest": digests.get(path), "content": content}}
    print(json.dumps({{"title": "Repair", "files": [file]}}))
def wait_for(name):
    while not (folder / name).exists():
        time.sleep(0.02)
"""
MENDED = "RATE = 20\nNOTE = 'mended'\n"
MEND = f"write({TAX!r}, {MENDED!r})"
WHEN_TOLD = f"wait_for('go'); {MEND}"


def start(project, script, checks=RATE, settings=""):
    """Give the project a repair command that runs `script` after the preamble."""
    source = PREAMBLE.format(folder=str(project.folder)) + textwrap.dedent(script)
    policy = f'{checks}\n[repair]\ncommand = ["python", "mend.py"]\n{settings}'
    return project.start(policy, SHOP | {"mend.py": source})


def requests(project):
    file = project.folder / "requests"
    return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []


def stops(project):
    return [each.data["reason"] for each in project.events("repair-stopped")]


def fates(project):
    return [(each.state, each.repairs) for each in sorted(project.status().landings, key=_id)]


def _id(landing):
    return landing.id


def tick_until(loop, condition):
    return until(lambda: (loop.tick(), condition())[1])


def test_a_repair_brings_the_whole_change_through_the_lane(project):
    start(project, MEND, PYTEST)

    broken = project.land("vat", BROKEN | {"skills/vat.md": "Explain VAT.\n"}, agent="ada")

    repair = project.show(2)
    assert (broken.state, "landing wait 2" in broken.next) == ("rejected", True)
    assert (repair.state, repair.repairs, repair.agent) == ("landed", broken.id, "ada")
    assert repair.verification.checks[0].outcome == "pass"
    assert project.on_trunk("skills/vat.md") == "Explain VAT.\n"
    assert project.git("rev-parse", "vat", f"{repair.commit}^").split() == [broken.commit] * 2
    [request] = requests(project)
    assert request["failure"]["failures"][0]["id"] == "tests/test_tax.py::test_rate"
    assert [(each["path"], each["editable"]) for each in request["files"]] == [
        (TAX, True),
        ("tests/test_tax.py", False),
    ]
    assert request["files"][0]["content"] == BROKEN[TAX]
    assert request["files"][0]["beforeDigest"] == digest(BROKEN[TAX])


def test_it_stops_after_its_attempts_and_a_retry_brings_no_more(project):
    start(project, "write('shop/tax.py', f'RATE = {request[\"round\"]}')", settings="attempts = 2")

    project.land("vat", BROKEN)
    assert fates(project) == [("rejected", None), ("rejected", 1), ("rejected", 2)]
    assert stops(project) == ["out-of-attempts"]
    assert "Repair stopped" in project.show(3).message

    project.cli("retry", 1)
    project.run()
    assert [each["round"] for each in requests(project)] == [1, 2]


@pytest.mark.parametrize(
    ("script", "rounds"),
    [
        ("write('shop/tax.py', 'RATE = 0\\n')", 1),
        ("write('shop/tax.py', f'RATE = {request[\"round\"] % 2}\\n')", 2),
        ("write('shop/new.py', '')", 2),
    ],
    ids=["changes-nothing", "goes-back", "says-the-same"],
)
def test_it_stops_early_on_a_repeated_proposal(project, script, rounds):
    start(project, script).land("vat", BROKEN)

    assert (stops(project), len(requests(project))) == (["repeated"], rounds)


@pytest.mark.parametrize(
    ("script", "reason", "words"),
    [
        ("write('tests/test_new.py', '')", "forbidden", "tests/test_new.py"),
        ("digests['README.md'] = 'a' * 64; write('README.md', '')", "forbidden", "not given"),
        ("digests['shop/tax.py'] = 'a' * 64; " + MEND, "no-proposal", "does not match"),
        (MEND + "; sys.exit(3)", "no-proposal", "exited with 3"),
        ("print('Here is my fix')", "no-proposal", "not JSON"),
        ("", "no-proposal", "no answer"),
    ],
)
def test_an_unusable_answer_queues_nothing_and_the_rejection_says_why(
    project, script, reason, words
):
    landing = start(project, script).land("vat", BROKEN)

    assert (stops(project), fates(project)) == ([reason], [("rejected", None)])
    assert words in landing.message


def test_a_command_that_hangs_is_ended_at_its_limit(project):
    landing = start(project, "wait_for('never')", settings="timeout = 0.2").land("vat", BROKEN)

    assert "ran out of time" in landing.message


def test_exit_75_is_tried_again_and_shows_in_status_meanwhile(project):
    start(project, f"request['round'] > 1 or sys.exit(75); {MEND}").land("vat", BROKEN)
    assert [each.code for each in project.status().problems] == ["repair-failed"]

    project.run()

    assert (project.fate(2), project.status().problems) == (("landed", None), ())


def test_only_a_check_that_blames_the_landing_starts_a_repair(project):
    away = '[[check]]\nname = "away"\nrun = "exit 75"\ntiers = [2]\n'
    start(project, MEND, RATE + away)
    project.branch("clash", {"README.md": "Mine.\n"})
    project.commit(BROKEN | {"README.md": "Theirs.\n"})

    landings = [
        project.land("clash"),
        project.land("ui", {"ui/app.js": "hide()\n"}),
        project.land("core", {"shop/receipt.py": "TITLE = 'Bill'\n"}),
    ]

    assert [each.reason for each in landings] == ["conflict", "no-verdict", "trunk-red"]
    assert requests(project) == []


def test_a_rejected_revert_is_left_alone(project):
    start(project, MEND).commit(BROKEN)
    cure = project.land("cure", {TAX: SHOP[TAX]})
    project.cli("revert", cure.id, "--agent", "ada")
    project.run()

    assert (project.fate(2), requests(project)) == (("rejected", "check-failed"), [])


def test_the_command_is_trunks_and_sees_only_the_variables_it_is_passed(project, monkeypatch):
    monkeypatch.setenv("MODEL", "mended")
    monkeypatch.setenv("OTHER_KEY", "not-for-repairs")
    script = f"print('using', os.environ['MODEL'], file=sys.stderr); {MEND}"
    start(project, script, settings='pass_env = ["MODEL"]')
    project.write({"mend.py": "raise SystemExit('the checkout')"})

    landing = project.land("vat", BROKEN)

    env = requests(project)[0]["env"]
    assert ("OTHER_KEY" in env, env["LANDING_ROLE"]) == (False, "agent")
    assert project.on_trunk(TAX) == MENDED
    assert "using ***" in project.cli("logs", landing.id).out


def test_a_slow_repair_holds_nothing_up_and_yields_to_the_authors_own_fix(project):
    start(project, WHEN_TOLD).submit("vat", BROKEN)

    with loop_of(project.lane, once=True) as loop:
        tick_until(loop, lambda: requests(project))
        own = project.submit("vat", {TAX: "RATE = 20  # mine\n"}, start="vat")
        tick_until(loop, lambda: project.show(own).succeeded)
        (project.folder / "go").touch()
        loop.run()

    assert stops(project) == ["superseded"]
    assert project.landed() == [own]


def test_the_authors_next_commit_supersedes_a_repair_that_waits(project):
    start(project, WHEN_TOLD).submit("vat", BROKEN)

    with loop_of(project.lane, once=True) as loop:
        tick_until(loop, lambda: requests(project))
        project.cli("pause")
        (project.folder / "go").touch()
        loop.run()
    project.submit("vat", {TAX: "RATE = 20  # mine\n"}, start="vat")

    assert project.fate(2) == ("cancelled", "superseded")


def test_a_kill_in_mid_repair_costs_a_round_and_the_repair_still_comes_once(project):
    start(project, WHEN_TOLD).submit("vat", BROKEN)
    lane = project.spawn("run")
    until(lambda: requests(project))
    lane.kill()
    lane.wait()

    (project.folder / "go").touch()
    project.run()

    assert [each["round"] for each in requests(project)] == [1, 2]
    assert fates(project) == [("rejected", None), ("landed", 1)]


def test_tests_their_settings_and_protected_paths_are_off_limits():
    policy = PATHS.replace('"tests/**"', '"qa/**"') + textwrap.dedent("""
        [affected]
        guards = ["lint_rules.py"]
        [[check]]
        name = "header"
        cwd = "tools"
        run = ["python", "./header.py", "app.py"]
    """)
    applies = off_limits(parse_policy(policy.encode()), {"checks/smoke.py"})
    judges = "qa/data.json lint_rules.py checks/smoke.py tools/header.py a/Tests/x.py a/test_x.py"
    settings = "conftest.py a/pytest.ini pyproject.toml ui/vitest.config.ts ui/a.spec.ts"
    guarded = "safety.md Landing.toml"

    assert [path for path in f"{judges} {settings} {guarded}".split() if not applies(path)] == []
    assert not any(map(applies, [TAX, "tools/app.py", "shop/contest.py", "shop/latest/x.py"]))


def test_only_text_is_handed_over_and_only_so_much():
    contents = {"big": b"x" * MOST_TEXT, "over": b"x", "empty": b""}
    binary = {"nul": b"\0", "latin": b"caf\xe9", "bom": "\ufeffé\r\n".encode()}

    assert [file.path for file in hand_over(contents, bool)] == ["big", "empty"]
    assert [file.content for file in hand_over(binary, bool)] == ["\ufeffé\r\n"]
