"""`landing affected`, on real repositories."""

import json
import os

import pytest

from landing.entrypoints.cli import run
from ops.bench.selection.projects import commit_all, git
from tests.affected_tests.support import write

TAX, CART, OTHER = "shop/tax.py", "tests/test_cart.py", "tests/test_other.py"
FILES = {TAX: "", "shop/cart.py": "from . import tax", CART: "import shop.cart", OTHER: ""}


@pytest.fixture
def repository(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    write(tmp_path / "shop", FILES)
    commit_all(tmp_path / "shop")
    return tmp_path / "shop"


@pytest.fixture
def affected(repository, capfdbinary):
    def call(*options, folder=repository, base="HEAD"):
        code = run(["-C", str(folder), "affected", "--base", base, *options])
        out, err = capfdbinary.readouterr()
        return code, json.loads(out) if "--json" in options else os.fsdecode(out), err.decode()

    return call


def test_the_working_tree_gives_a_bare_list_from_any_folder(repository, affected):
    write(repository, {TAX: "RATE = 1", "tests/test_new.py": "", "node_modules/x/i.js": ""})

    answer = affected(folder=repository / "tests")

    assert answer == (0, f"{CART}\ntests/test_new.py\n", "2 of 3 test files.\n")


def test_two_commits_are_compared_without_the_working_tree(repository, affected):
    git(repository, "mv", TAX, "shop/vat.py")
    commit_all(repository)
    write(repository, {OTHER: "edited"})

    _, document, _ = affected("--head", "HEAD", "--json", base="HEAD~")

    why = {CART: [TAX, "shop/cart.py", CART]}
    assert document == {"all": False, "reason": None, "tests": [CART], "ids": [CART], "why": why}


def test_why_prints_the_chain_or_says_that_there_is_none(repository, affected):
    write(repository, {TAX: None})

    assert affected("--why", "test_cart.py::test_it")[1] == f"{TAX}\nshop/cart.py\n{CART}\n"
    assert affected("--why", OTHER)[1:] == (
        "",
        f"{OTHER} is not affected: it reaches no changed file.\n",
    )


def test_the_policy_of_the_base_is_honoured(repository, affected):
    policy = f"[paths]\nhot = ['prompts/**']\n[affected]\nguards = ['{OTHER}']\n"
    write(repository, {"landing.toml": policy})
    commit_all(repository)

    write(repository, {"prompts/system.md": "Be brief."})
    assert affected()[1] == ""
    write(repository, {TAX: "RATE = 1"})
    assert affected()[1] == f"{CART}\n{OTHER}\n"


def test_odd_names_pass_through_a_pipe_unchanged(repository, affected):
    name = os.fsdecode(b"tests/test_ \xff\n.py")
    write(repository, {name: ""})

    assert affected("-z")[1] == f"{name}\0"
    assert affected("--json")[1]["tests"] == [name]
    assert affected()[:2] == (2, "")


def test_a_change_of_mode_counts(repository, affected):
    (repository / TAX).chmod(0o755)

    assert affected()[1] == f"{CART}\n"


def test_symlinks_lead_to_their_targets(repository, affected):
    write(repository, {"vendor/v2/core.py": "", OTHER: "import linked.core"})
    (repository / "linked").symlink_to("vendor/v2")
    (repository / "loop").symlink_to(".")
    commit_all(repository)
    write(repository, {"vendor/v2/core.py": "x = 1"})

    assert affected("--why", OTHER)[1] == f"vendor/v2/core.py\nlinked/core.py\n{OTHER}\n"


def test_a_submodule_selects_everything(repository, affected):
    write(repository / "sub", {"x.txt": ""})
    commit_all(repository / "sub")
    commit_all(repository)

    _, document, _ = affected("--head", "HEAD", "--json", base="HEAD~")

    assert (document["all"], document["reason"]) == (True, "sub is a submodule")


def test_bad_input_gets_a_named_error(repository, affected):
    def error(*options, **where):
        code, document, _ = affected("--json", *options, **where)
        return code, document["error"]["code"]

    assert error(base="nowhere") == (2, "unknown-revision")
    assert error(folder=repository.parent) == (2, "not-a-repository")
    assert error("--why", "tests/test_gone.py") == (2, "unknown-test")
