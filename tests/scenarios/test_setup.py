"""What a set-up step reads reaches the tests that are chosen, and the release."""

from pathlib import Path

import pytest

from tests.support.project import PYTEST, SHOP

LIBRARY = {
    "lock": "",
    "vendor/vat.py": "VAT = 20\n",
    "pytest.ini": "[pytest]\npythonpath = packages\n",
    "tests/test_vat.py": "from rates import VAT\n\n\ndef test_vat():\n    assert VAT >= 20\n",
}


@pytest.fixture
def installs(project):
    """The step names only `lock` and `packages`, but reads vendor/ and writes ui/dist too."""
    tally = project.folder / "installs"
    install = "mkdir packages; cp vendor/vat.py packages/rates.py; cp -r vendor ui/dist"
    run = f"echo >> {tally}; {install}"
    step = f'[[setup]]\nrun = "{run}"\ninputs = ["lock"]\noutputs = ["packages"]\n'
    project.start(f"{PYTEST}{step}[affected]\nevidence = false\n[deploy]\n", SHOP | LIBRARY)
    project.land("first", {"shop/receipt.py": "TITLE = 'Bill'\n"})
    return lambda: len(tally.read_text())


def test_a_change_to_what_a_step_reads_runs_every_test_and_no_other_change_does(project, installs):
    harmless = project.land("harmless", {"shop/receipt.py": "TITLE = 'Note'\n"})
    assert "tests/test_tax.py" not in harmless.verification.checks[0].tests
    assert installs() == 1

    bad = project.land("bad", {"vendor/vat.py": "VAT = 0\n"})

    assert project.fate(bad.id) == ("rejected", "check-failed")
    assert "tests/test_tax.py" in bad.verification.checks[0].tests


def test_a_release_gets_all_that_the_checks_install_made_from_its_own_commit(project, installs):
    project.land("raise", {"vendor/vat.py": "VAT = 25\n"})

    deploy = project.cli("deploy", "next", "--json").json["id"]
    for step in (["release", deploy], ["report", deploy, "ready"], ["report", deploy, "live"]):
        assert project.cli("deploy", *step).code == 0

    release = Path(project.status().live.path)
    made = [(release / name).read_text() for name in ("packages/rates.py", "ui/dist/vat.py")]
    assert made == ["VAT = 25\n"] * 2
    assert installs() == 2
