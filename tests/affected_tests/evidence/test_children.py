"""Code that runs, and files that are read, in other processes."""

import pytest

from ops.bench.selection.projects import commit_all
from tests.affected_tests.evidence.recorded import Recorded
from tests.affected_tests.support import write

PRELUDE = "import multiprocessing, os, subprocess, sys\nimport shop.jobs\n\ndef test_it():\n    "
CHILDREN = {
    "module": 'subprocess.check_call([sys.executable, "-m", "shop.jobs", "module"])',
    "absent": 'import pytest; pytest.raises(OSError, subprocess.call, "./hook")'
    "; shop.jobs.absent()",
    "script": 'subprocess.check_call([sys.executable, "run.py"])',
    "own_path": 'subprocess.check_call([sys.executable, "-m", "shop.jobs", "own_path"], '
    'cwd="/", env={**os.environ, "PYTHONPATH": os.getcwd()})',
    "killed": 'assert subprocess.call([sys.executable, "-m", "shop.jobs", "killed"]) == -9',
    "grandchild": 'subprocess.check_call([sys.executable, "-m", "shop.jobs", "middle"])',
    **{
        method: f'child = multiprocessing.get_context("{method}")'
        f".Process(target=shop.jobs.{method})"
        "; child.start(); child.join(); assert child.exitcode == 0"
        for method in ("fork", "spawn")
    },
}
BLIND = {
    "shell": 'subprocess.check_call("cat run.py", shell=True)',
    "system": 'assert os.system("true") == 0',
    "isolated": 'subprocess.check_call([sys.executable, "-I", "-c", "pass"])',
    "bare": 'subprocess.check_call([sys.executable, "-c", "pass"], env={})',
    "lister": 'subprocess.check_call("ls")',
}
WATCHED = {
    "sort": 'subprocess.check_call("sort no" + "te.txt", shell=True)',
    "date": 'subprocess.check_call("date"); import shop.late',
    "looker": 'subprocess.check_call("test ! -e closed.flag", shell=True)',
}
JOBS = "".join(f"def {name}():\n    end('{name}')\n" for name in [*CHILDREN, "nobody"])
JOBS += """
import os, subprocess, sys
def middle():
    subprocess.check_call([sys.executable, "-m", "shop.jobs", "grandchild"])
def end(name):
    if name == "killed":
        os.kill(os.getpid(), 9)
if __name__ == "__main__":
    globals()[sys.argv[1]]()
"""


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    lines = CHILDREN | BLIND | WATCHED
    tests = {f"tests/test_{name}.py": PRELUDE + line for name, line in lines.items()}
    files = {
        "shop/__init__.py": "",
        "shop/jobs.py": JOBS,
        "shop/apart.py": "VALUE = 1\n",
        "shop/late.py": "",
        "run.py": "import shop.jobs\nshop.jobs.script()\n",
        "note.txt": "note",
        "tests/test_cat.py": PRELUDE + 'os.system(""), subprocess.call(["cat", "no" + "te.txt"])',
        "tests/test_z.py": "import shop.apart\ndef test_it(): pass\n",
    }
    return Recorded(tmp_path_factory.mktemp("shop"), files | tests)


@pytest.mark.parametrize("child", CHILDREN)
def test_what_a_python_child_runs_counts_for_its_test_file(shop, child):
    assert shop.by_evidence(shop.edit("shop/jobs.py", f"end('{child}')", "pass")) == {child}


def test_a_script_counts_as_a_whole(shop):
    assert shop.by_evidence(shop.edit("run.py", "script()", "nobody()")) == {"script"}


def test_the_graph_decides_for_a_file_with_a_child_that_cannot_be_seen_into(shop):
    change = shop.edit("shop/jobs.py", "end('nobody')", "pass")

    assert shop.names(change) == set(BLIND)
    assert str(shop.explain(change).grounds["tests/test_lister.py"]) == (
        "graph: its evidence is blind, as it runs ls"
    )


def test_a_blind_file_stays_out_where_the_graph_leaves_it_out(shop):
    assert "lister" not in shop.names({"shop/apart.py": "VALUE = 2\n"})


def test_a_program_may_be_made_of_the_code_if_a_step_builds_from_it(shop):
    change = shop.edit("shop/jobs.py", "end('nobody')", "pass")

    assert shop.names(change, built=True) == {*BLIND, *WATCHED}


def test_a_program_that_opened_nothing_may_still_have_looked_for_a_new_file(shop):
    assert "looker" in shop.names({"closed.flag": ""})


def test_a_program_is_blind_if_a_process_that_it_left_behind_may_have_read_code(tmp_path):
    test = """
        import os, shop, subprocess
        def test_it(tmp_path):
            os.mkfifo(pipe := tmp_path / "pipe")
            subprocess.check_call(f"(: >{pipe}; cat shop.py >{pipe}) &", shell=True)
            while not pipe.read_text():
                pass
    """
    project = Recorded(tmp_path, {"shop.py": "def unused(): 1\n", "tests/test_a.py": test})

    assert project.names(project.edit("shop.py", "1", "2")) == {"a"}


def test_git_is_blind_only_where_it_reads_the_projects_own_repository(tmp_path):
    test = "import shop, subprocess\ndef test_it(tmp_path): subprocess.check_call({})\n"
    commands = {
        "elsewhere": '["git", "init", tmp_path]',
        "version": '["git", "version"]',
        "index": '["git", "ls-files"]',
        "objects": '["git", "grep", "A", "HEAD"]',
    }
    files = {f"tests/test_{name}.py": test.format(each) for name, each in commands.items()}
    files["shop.py"] = "def unused(): return 'A'\n"
    write(tmp_path, files)
    commit_all(tmp_path)
    project = Recorded(tmp_path, files)

    assert project.names(project.edit("shop.py", "A", "B")) == {"index", "objects"}


def test_the_graph_decides_for_an_asset_only_if_c_code_has_opened_it(tmp_path):
    test = """
        import ctypes, shop
        def test_it(): assert ctypes.CDLL(None).open(b"shop/" + b"link.bin", 0) > 0
    """
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop/link.bin").symlink_to("key.bin")
    files = {"shop/__init__.py": "", "shop/key.bin": "a", "shop/NEWS": "a", "test_a.py": test}
    project = Recorded(tmp_path, files)

    assert project.explain({"shop/key.bin": "b"}).selection.tests == ("test_a.py",)
    assert project.explain({"shop/NEWS": "b"}).selection.tests == ()


def test_without_word_from_the_kernel_programs_are_blind_and_any_asset_may_be_read(tmp_path):
    close = """
        import os
        for number in os.listdir("/proc/self/fd"):
            if "inotify" in os.path.realpath(f"/proc/self/fd/{number}"):
                os.dup2(os.open("/", os.O_RDONLY), int(number))
    """
    test = "import shop, subprocess\ndef test_it(): subprocess.call('date')\n"
    files = {"conftest.py": close, "shop/__init__.py": "A = 1", "shop/NEWS": "", "test_a.py": test}
    project = Recorded(tmp_path, files)

    assert project.explain({"shop/NEWS": "b"}).selection.tests == ("test_a.py",)
    assert "blind:it runs date" in project.evidence.facts


def test_an_asset_that_another_program_opens_counts_as_read(shop):
    assert shop.by_evidence({"note.txt": "other"}) == {"cat", "sort"}


def test_a_pool_that_outlives_its_test_file_counts_for_the_later_ones(tmp_path):
    pool = """
        import concurrent.futures, multiprocessing
        POOL = concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        def first():
            return 1
        def second():
            return 2
    """
    uses = "import pool\ndef test_it(): assert pool.POOL.submit(pool.{}).result()\n"
    tests = {"tests/test_a.py": uses.format("first"), "tests/test_b.py": uses.format("second")}
    project = Recorded(tmp_path, {"pool.py": pool, **tests})

    assert "b" in project.by_evidence(project.edit("pool.py", "return 2", "return 0"))
