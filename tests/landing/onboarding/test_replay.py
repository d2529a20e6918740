import os

from landing.git import history
from tests.support.checks import check
from tests.support.project import PATHS, PYTEST, SHOP

DEPLOY = "[deploy]\nprobation = 1\n"


def replay(project, *options):
    reply = project.cli("replay", "--json", *options)
    assert reply.code == 0, reply.out
    return reply.json


def tiers(view):
    return [each["commits"] for each in view["tiers"]]


def test_it_counts_tiers_restarts_and_their_causes(project, monkeypatch):
    monkeypatch.setattr(history, "_PER_CALL", 4)
    project.start()
    project.commit({"prompts/system.md": "1"})
    project.commit({"ui/app.js": "1"})
    project.commit({"tests/test_new.py": ""})
    project.commit({"shop/tax.py": "1", "README.md": "1"})
    project.commit({"shop/tax.py": "2", "shop/receipt.py": "2", "SAFETY.md": ""})
    project.commit({})

    view = replay(project)

    assert (view["total"], tiers(view)) == (6, [2, 1, 3])
    assert (view["restarts"], view["restarts_avoided"], view["approvals"]) == (3, 3, 1)
    assert view["paths"][0] == {"path": "shop/tax.py", "restarts": 2, "alone": 1}
    assert view["folders"][0] == {"path": "shop/", "restarts": 2, "alone": 2}
    assert tiers(replay(project, "-n", 2)) == [1, 0, 1]
    assert "Restarts avoided 3 50%" in " ".join(project.cli("replay").out.split())


def test_it_agrees_with_what_the_lane_decided(project):
    project.start(DEPLOY)
    changes = [
        {"prompts/system.md": "1"},
        {"tests/test_new.py": ""},
        {"prompts/tax.py": SHOP["shop/tax.py"], "shop/tax.py": None},
    ]
    landed = [project.land(f"change-{n}", files) for n, files in enumerate(changes)]

    replayed = reversed(replay(project)["commits"])

    assert [(each["tier"], tuple(each["because"])) for each in replayed] == [
        (each.verification.tier, each.deploy.because) for each in landed
    ]


def test_a_policy_change_restarts_only_if_it_shapes_the_release(project):
    project.start(DEPLOY)
    project.commit({"landing.toml": PATHS + DEPLOY + "[queue]\nbatch = 2\n"})
    project.commit({"landing.toml": PATHS + DEPLOY + "keep = 3\n"})

    assert [each["because"] for each in replay(project)["commits"]] == [["landing.toml"], []]


def test_the_policy_is_the_working_copys_trunks_or_a_named_one(project, tmp_path):
    project.start()
    project.commit({"shop/tax.py": "1"})
    project.write({"landing.toml": '[paths]\nhot = ["shop/**"]\n'})
    (named := tmp_path / "other.toml").write_text('\ufeff[paths]\r\nui = ["shop/**"]\r\n')

    assert tiers(replay(project)) == [1, 0, 0]
    assert tiers(replay(project, "--policy", named)) == [0, 1, 0]
    assert tiers(replay(project, "--committed")) == [0, 0, 1]


def test_it_needs_a_policy_but_no_lane(project, tmp_path):
    project.commit(SHOP)
    project.commit({"README.md": "1"})
    assert project.cli("replay", "--json").error == "policy-missing"

    (named := tmp_path / "other.toml").write_text("[paths]\nhto = []\n")
    refused = project.cli("replay", "--policy", named)
    assert (refused.code, f"{named} is invalid" in refused.err) == (2, True)

    named.write_text(PATHS)
    assert tiers(replay(project, "--policy", named)) == [1, 0, 0]


def test_odd_names_and_titles_stay_text(project):
    project.start()
    assert "nothing to replay" in project.cli("replay").out
    names = [":100644 x", "a\nb", os.fsdecode(b"\xff.py")]
    project.commit(dict.fromkeys(names, ""), "Clear \x1b[2J")

    assert replay(project)["commits"][0]["because"] == sorted(names)
    shown = project.cli("replay", "--each").out
    assert "Clear \\x1b[2J" in shown
    assert "a\\nb" in shown


def test_with_tests_it_lands_the_past_again_and_touches_nothing(project):
    project.commit(SHOP)
    project.commit({"README.md": "# The shop\n"})
    broken = project.commit({"shop/tax.py": "RATE = 21\n"})
    project.write({"landing.toml": PATHS + PYTEST + '[notify]\ncommand = "touch told"\n'})
    before = project.git("status", "--porcelain"), project.git("for-each-ref")

    timing = project.cli("replay", "--tests", "--json").json["timing"]

    fates = [(each["state"], each["tests"]) for each in timing["commits"]]
    assert fates == [("landed", 0), ("rejected", 1)]
    assert (timing["commits"][1]["commit"], timing["whole"] > 0) == (broken, True)
    assert (project.git("status", "--porcelain"), project.git("for-each-ref")) == before


def test_with_tests_it_refuses_a_past_in_which_a_check_fails_from_the_start(project):
    project.commit(SHOP)
    project.commit({"README.md": "# The shop\n"})
    project.write({"landing.toml": PATHS + check("types", "echo Too new a checker; false")})

    reply = project.cli("replay", "--tests", "--json")

    assert reply.error == "tests-fail"
    assert "Too new a checker" in reply.out
