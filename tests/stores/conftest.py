import sys
from pathlib import Path

import pytest

from ops.snapshot import archive
from ops.snapshot.driver import Driver
from tests.support.project import landing

RELEASES = sorted(file.parent for file in Path(__file__).parent.glob(f"*/{archive.ARCHIVE}"))
assert RELEASES, "with no release, every test here would be skipped"


class InProcess(Driver):
    """Saves each short command the start of an interpreter."""

    def call(self, *arguments):
        reply = landing("-C", self.repo, *arguments)
        return reply.code, reply.out


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture
def lane(release, tmp_path, monkeypatch):
    """Today's code, in a copy of the lane that the release left."""
    archive.unpack(release, tmp_path)
    lane = InProcess(Path(sys.executable), tmp_path)
    for name, value in lane.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(lane.repo)
    return lane


@pytest.fixture
def shown(lane):
    return archive.shown_by_the_release(lane.root)
