import json
from pathlib import Path

import pytest

from tests.landing.authoring.generate import scripted
from tests.landing.authoring.trial import Trial


class Pottery(Trial):
    """A site to generate, with the test or a command as its author."""

    def __init__(self, project):
        super().__init__(project)
        (notes := self.folder / "notes").mkdir()
        self.notes = notes
        self.command = f"command = {json.dumps(['python', '-S', 'author.py', str(notes)])}\n"

    def set_up(self, author="", files=None, policy=""):
        script = {"author.py": Path(scripted.__file__).read_text()}
        self.project.start(f"{policy}\n[author]\n{author}", script | (files or {}))
        return self

    def start(self, *options, brief=scripted.BRIEF, into="site"):
        return self.project.cli("generate", brief, "--into", into, *options, "--json")

    def play(self, reply, until=None, **steps):
        """Answer, the last request first, until the job wants something else or comes to a step."""
        while (job := reply.json)["reason"] == "answer":
            assert len(self.asked) < 100, "it goes round in circles"
            self.asked.append(request := job["requests"][-1])
            if (step := request["kind"].removeprefix("generate.")) == until:
                break
            answer = (steps.get(step) or getattr(scripted, step))(request["input"])
            reply = self.give(request, answer)
        return job

    def heard(self):
        requests = (json.loads(file.read_text()) for file in self.notes.glob("*.json"))
        return sorted(requests, key=lambda request: request["id"])

    def inputs(self, step):
        requests = self.asked or self.heard()
        return [each["input"] for each in requests if each["kind"] == f"generate.{step}"]


@pytest.fixture
def pottery(project):
    return Pottery(project)
