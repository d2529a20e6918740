"""A small library to refactor, with the test as the caller."""

import json
from pathlib import Path

from tests.landing.authoring import scripted
from tests.support.project import until

LIBRARY = {
    "lib/a.py": "NAME = 'OLD'\n\n\ndef one():\n    return 1\n",
    "lib/b.py": "from lib.a import one\n\nNAME = 'OLD'\n\n\ndef two():\n    return one() + 1\n",
    "check.py": "from lib.b import two\n\nassert two() == 2, 'two is wrong'\n",
    "author.py": Path(scripted.__file__).read_text(),
}
LARGER = {"lib/c.py": "NAME = 'OLD'\nLABEL = 'c'\n", "lib/d.py": "NAME = 'fine'\n"}
CHECK = '[[check]]\nname = "tests"\nrun = ["python", "-S", "check.py"]\n'
AUTO = 'gates = "auto"\n'


class Trial:
    def __init__(self, project):
        self.project, self.folder, self.asked = project, project.folder, []
        self.command = f"command = {json.dumps(['python', '-S', 'author.py', str(self.folder)])}\n"

    def set_up(self, author=AUTO, files=None, checks=CHECK):
        self.project.start(f"{checks}\n[author]\n{author}", LIBRARY | (files or {}))
        return self

    def amend_policy(self, old, new):
        self.project.commit(
            {"landing.toml": self.project.on_trunk("landing.toml").replace(old, new)}
        )

    def spec(self, **keys):
        keys = {"goal": "Rename OLD to NEW", "scope": ["lib/**"], **keys}
        file = self.folder / "spec.toml"
        file.write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items()))
        return file

    def start(self, **keys):
        return self.project.cli("refactor", self.spec(**keys), "--json")

    def job(self, command, *arguments):
        return self.project.cli("job", command, 1, *arguments, "--json")

    def give(self, request, answer):
        file = self.folder / "answer.json"
        file.write_text(answer if isinstance(answer, str) else json.dumps(answer))
        return self.job("answer", request["id"], file)

    def play(self, reply, **steps):
        """Answer until the job wants something else. `steps` replace the script's."""
        while (job := reply.json)["reason"] == "answer":
            assert len(self.asked) < 100, "it goes round in circles"
            self.asked.append(request := job["requests"][0])
            step = request["kind"].removeprefix("refactor.")
            reply = self.give(
                request, (steps.get(step) or getattr(scripted, step))(request["input"])
            )
        return job

    def inputs(self, step):
        return [each["input"] for each in self.asked if each["kind"] == f"refactor.{step}"]

    def problems(self):
        return [each["problem"].partition(":")[0] for each in self.asked if each["problem"]]

    def heard(self):
        """The requests that the command has had."""
        file = self.folder / "asked"
        lines = file.read_text().splitlines(keepends=True) if file.exists() else []
        return [json.loads(line) for line in lines if line.endswith("\n")]

    def held_in_a_request(self):
        """Start a refactor in a process of its own, and return that once it waits for an answer."""
        (self.folder / "hold").touch()
        process = self.project.spawn("refactor", self.spec())
        until(self.heard)
        return process

    def on_branch(self, job, path):
        return self.project.lane.repository.read(job["branch"], path).decode()


def writes(change):
    """A `generate` that also does this to the text."""

    def generate(given):
        files = scripted.converted(given["file"])
        return {"files": [file | {"content": change(file["content"])} for file in files]}

    return generate


def in_turn(*steps):
    """A step that behaves as each of these in turn, and then as the last."""
    left = list(steps)
    return lambda given: (left.pop(0) if len(left) > 1 else left[0])(given)


def report(job):
    return Path(job["report"]).read_text()
