"""A bare remote that holds a project's trunk."""


class Origin:
    def __init__(self, project):
        self._project, self.path = project, project.folder / "origin.git"
        project.git("clone", "-q", "--bare", ".", str(self.path))
        project.git("remote", "add", "origin", str(self.path))
        assert project.cli("init", "--remote", "origin").code == 0

    def hook(self, name, script):
        self._project.write({f"hooks/{name}": f"#!/bin/sh\n{script}\n"}, self.path)
        (self.path / "hooks" / name).chmod(0o755)

    def trunk(self):
        return self._project.git("rev-parse", "main", cwd=self.path)
