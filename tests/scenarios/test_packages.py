"""A commit's own Python packages."""

import pytest

from tests.support.project import PYTEST, SHOP

OWN_ENVIRONMENT = """
[[setup]]
run = "python -m venv --without-pip .venv && echo 'a = (' > .venv/lib/foreign.py"
inputs = ["README.md"]
outputs = [".venv"]

[[check]]
name = "scan"
run = [".venv/bin/python", "scan.py"]
"""
SCAN = """
import ast, pathlib, subprocess
for file in pathlib.Path().rglob("*.py"):
    ast.parse(file.read_text())
assert not subprocess.check_output(["git", "ls-files", "--others", "--exclude-standard"])
pathlib.Path(".venv/lib/added.py").touch(exist_ok=False)
"""


@pytest.mark.parametrize(
    "walls", ["", pytest.param("[sandbox]\n", marks=pytest.mark.needs("bwrap"))]
)
def test_a_check_that_scans_the_tree_does_not_find_its_environment(project, walls):
    files = {**SHOP, "scan.py": SCAN, ".gitignore": ".venv/\n"}
    project.start(OWN_ENVIRONMENT + walls, files, paths="")

    assert project.land("first", {"shop/a.py": ""}).state == "landed"
    assert project.land("second", {"shop/b.py": ""}).state == "landed"
    assert project.land("broken", {"shop/c.py": "a = ("}).reason == "check-failed"


def test_a_package_that_no_step_installs_is_not_the_landings_fault(project):
    project.start(PYTEST)
    uses = {"shop/tax.py": "import abacus\nRATE = 20\n"}

    declared = project.land("declared", {**uses, "requirements.txt": "abacus\n"})
    undeclared = project.land("undeclared", uses)

    assert (declared.state, declared.reason) == ("held", "no-verdict")
    assert "no [[setup]] step" in declared.message
    assert (undeclared.state, undeclared.reason) == ("rejected", "check-failed")
