import threading

import pytest

from landing.checks.local.executor import LocalExecutor
from landing.checks.workers.mirror import Mirror
from landing.git.isolated import TreeError
from tests.landing.checks.local.bench import Bench

NEVER = threading.Event()


def mirrored(tmp_path, *options):
    bench = Bench(tmp_path, *options)
    mirror = Mirror(tmp_path / "mirror.git", bench.path.as_uri())
    bench.executor = LocalExecutor(mirror.directory, None, bench.home)
    return bench, mirror


def test_a_commit_that_is_here_needs_no_source(tmp_path):
    bench, mirror = mirrored(tmp_path, "--object-format=sha256")
    base = bench.commit({"rate": "1"})
    mirror.fetch(bench.commit({"rate": "2"}), NEVER)
    bench.path.rename(tmp_path / "gone")

    mirror.fetch(base, NEVER)

    assert bench.output("cat rate", commit=base) == "1"
    bench.executor.close()


@pytest.mark.needs("git-lfs")
def test_lfs_files_come_with_the_commit(tmp_path):
    bench, mirror = mirrored(tmp_path)
    bench.git("lfs", "install", "--local")

    mirror.fetch(bench.commit({".gitattributes": "*.bin filter=lfs\n", "a.bin": "big"}), NEVER)

    assert bench.output("cat a.bin") == "big"
    bench.executor.close()


def test_a_failed_fetch_does_not_show_the_password(tmp_path):
    with pytest.raises(TreeError) as failure:
        Mirror(tmp_path / "mirror.git", f"file://ada:hunter2@{tmp_path}/x").fetch("1" * 40, NEVER)

    assert "file://***@" in str(failure.value)
    assert "hunter2" not in str(failure.value)
