import pytest

from landing.rollout.capture import capture
from tests.deploy.deployment import Deployment
from tests.support.checks import check

LINES = "".join(f"line {number}\n" for number in range(12))
FILES = {
    ".gitignore": "*.log\ndata/*\n!data/seed.txt\n",
    "data/seed.txt": "seed",
    "skills/a.md": LINES,
    "skills/b.md": "b",
    "SAFETY.md": "Be careful.",
}
NOTHING_BAD = check("lint", "! grep -rqs BAD agent skills", tiers=[1, 3])


class Workspace(Deployment):
    """A deployment whose release is a workspace, with the agent's verbs."""

    def create(self, files=(), code="", tables=NOTHING_BAD, **settings):
        settings = {"workspace": True, "quiet": 3600, "shared": ["data/"], "gather": 0} | settings
        return super().create(FILES | dict(files), code, tables, **settings)

    @property
    def files(self):
        return self.home / "current"

    def write(self, files):
        self.project.write(files, cwd=self.files)

    def read(self, path):
        return (self.files / path).read_text() if (self.files / path).exists() else None

    def git(self, *arguments):
        return self.project.git(*arguments, cwd=self.files)

    def capture(self, files=()):
        self.write(dict(files))
        return capture(self.project.lane)

    def captured(self):
        """The ids of all captures."""
        submitted = self.project.events("landing-submitted")
        return [int(each.stream.split("-")[1]) for each in submitted if each.data["captured"]]

    def kept_in(self, landing, path):
        return self.project.git("show", f"{self.project.show(landing).commit}:{path}")

    def aside(self):
        files = (file for file in self.home.glob("aside/*/**/*") if file.is_file())
        return {"/".join(f.relative_to(self.home).parts[2:]): f.read_text() for f in files}


@pytest.fixture
def agent(project):
    workspace = Workspace(project)
    yield workspace
    workspace.stop()
