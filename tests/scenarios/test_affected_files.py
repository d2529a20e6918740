"""`{affected}`: a checker with no cache gets the files whose types a change can alter."""

from tests.support.checks import check
from tests.support.project import SHOP

FILES = {**SHOP, "shop/total.py": "from shop.tax import RATE\n\nDOUBLE = 2 * RATE\n"}
EVERY = ["shop/__init__.py", "shop/receipt.py", "shop/tax.py", "shop/total.py"]


def test_it_gets_what_a_change_reaches_and_for_new_settings_everything(project):
    given = project.folder / "given"
    run = ["sh", "-c", f'echo "$@" >> {given}; ! grep -q BAD "$@"', "sh", "{affected}"]
    project.start(check("types", run, paths=["shop/**/*.py"]), FILES)

    assert project.land("tax", {"shop/tax.py": "RATE = '20'\n"}).succeeded
    assert project.land("settings", {"pyproject.toml": "[tool.mypy]\n"}).succeeded
    assert project.land("tool", {"tools/x.py": ""}).verification.checks[0].reason == "no-files"
    assert project.land("new", {"shop/new.py": "BAD = 1\n"}).reason == "check-failed"

    calls = [line.split() for line in given.read_text().splitlines()]
    assert calls == [["shop/tax.py", "shop/total.py"], EVERY, ["shop/new.py"], EVERY]
