from click.testing import CliRunner

from ops.bench.history import main
from tests.support.checks import check
from tests.support.project import PATHS, SHOP

NOT_EMPTY = check("prompt", "test -s prompts/system.md")
# Its `paths` are too narrow: a change to the receipt alone does not run it.
AGREE = check("agree", "cmp -s shop/receipt.py tests/receipt.txt", paths=["tests/**"])


def bench(project, policy, *options):
    (file := project.folder / "policy.toml").write_text(PATHS + policy)
    return CliRunner().invoke(main, [str(project.path), str(file), *options])


def test_it_compares_with_the_plain_commands_and_names_what_the_policy_let_through(project):
    project.commit(SHOP)
    project.commit({"SAFETY.md": "Take care.\n"})
    emptied = project.commit({"prompts/system.md": ""})

    result = bench(project, NOT_EMPTY, "--every", "2")

    assert "| CPU time, total |" in result.stdout
    assert "2 of 2 commits landed." in result.stdout
    assert "The plain commands ran on only 1 of them." in result.stdout
    assert f"Landed, though a plain command fails: {emptied[:9]}." in result.stdout
    assert project.trunk() == emptied


def test_the_safety_run_tells_a_miss_from_a_harmless_change(project):
    project.commit({**SHOP, "tests/receipt.txt": SHOP["shop/receipt.py"]})
    project.commit({"shop/tax.py": "RATE = 21\n", "tests/notes.txt": ""})
    project.commit({"shop/tax.py": "RATE = 22\n"})  # With the same tests, it is not undone.
    project.commit(dict.fromkeys(["shop/receipt.py", "tests/receipt.txt"], "TITLE = 'Bill'\n"))
    project.commit({"shop/new.py": "", "tests/new.txt": ""})
    policy = AGREE + check("new", "[ ! -e tests/new.txt ] || [ -e shop/new.py ]")

    result = bench(project, policy, "--safety")

    assert result.exit_code == 1
    assert "the tests kept: 1 MISSED, 1 harmless, 1 rejected." in result.stdout
