"""One release, and the setting in which its commands run."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from deploy.model.deploys import Deploy, Live
from deploy.model.folders import Folders, Log
from deploy.model.spec import DeploySettings
from deploy.runtime import env_files, masking, process, python
from deploy.runtime.process import Exit, Identity, ProcessTree
from deploy.runtime.shell import in_place
from deploy.runtime.steps import Command, Flag, spelled

_MARK = "[landing] "
_MEANT_FOR_US = ("NOTIFY_SOCKET", "LISTEN_FDS", "LISTEN_FDNAMES", "LISTEN_PID")
_SETTING = re.compile(r"[A-Za-z]{,7}|\d{,5}")
"""A short word or a port in a .env file is a secret only if its name says so."""


@dataclass(frozen=True)
class Release:
    folders: Folders
    deploy: Deploy
    commit: str

    @classmethod
    def made_by(cls, folders: Folders, deploy: Deploy) -> Self:
        return cls(folders, deploy, deploy.target)

    @classmethod
    def of(cls, folders: Folders, live: Live) -> Self:
        return cls(folders, live.deploy, live.commit)

    @property
    def name(self) -> str:
        return f"{self.deploy.id}-{self.deploy.target[:12]}"

    @property
    def path(self) -> Path:
        return self.folders.releases / self.name

    @property
    def environment(self) -> Path:
        return self.folders.environments / self.name

    @property
    def settings(self) -> DeploySettings:
        return self.deploy.settings

    @property
    def workdir(self) -> Path:
        fixed = self.settings.workdir
        return self.folders.checkout / os.path.expanduser(self._fill(fixed)) if fixed else self.path

    def log(self, kind: Log) -> Path:
        return self.folders.log(self.deploy.id, kind)

    def variables(self) -> dict[str, str]:
        """What the release adds to the environment."""
        # `python -m` looks in the working directory first, and that may be the checkout.
        guard = {} if self.workdir.is_relative_to(self.path) else {"PYTHONSAFEPATH": "1"}
        return {
            **guard,
            **{name: self._fill(value) for name, value in self.settings.env.items()},
            "LANDING_REPO": str(self.folders.checkout),
            "LANDING_RELEASE": self.name,
            "LANDING_RELEASE_PATH": str(self.path),
            "LANDING_COMMIT": self.commit,
            "LANDING_ROLE": "agent",
        }

    def env(self, cwd: Path) -> dict[str, str]:
        inherited = {k: v for k, v in self.folders.env.items() if k not in _MEANT_FOR_US}
        variables = self.variables()
        activated = python.activate(self.environment, inherited | variables)
        return activated | variables | {"PATH": activated["PATH"], "PWD": str(cwd)}

    def secrets(self) -> list[str]:
        """Values to mask in logs, whose ends are recorded with a failure."""
        found = masking.secrets_in({**self.folders.env, **self.settings.env})
        for file in env_files.find(self.folders.shared / path for path in self.settings.shared):
            values = env_files.read(file)
            opaque = [name for name, value in values.items() if not _SETTING.fullmatch(value)]
            found += masking.secrets_in(values, also=opaque)
        return found

    def start(
        self, extra: dict[str, str], announce: Callable[[Identity], None], socket: int | None = None
    ) -> ProcessTree:
        assert self.settings.command
        command = self.filled(self.settings.command)
        return process.start(
            command if socket is None else in_place(command),
            socket=socket,
            cwd=self.workdir,
            # Buffered output would be missing from the log just when it matters: after a kill.
            env={"PYTHONUNBUFFERED": "1", **self.env(self.workdir), **extra},
            log=self.log("process"),
            grace=self.settings.stop_timeout,
            secrets=self.secrets(),
            announce=announce,
        )

    def run(
        self,
        command: Command,
        log: Log,
        timeout: float,
        cancel: Flag | None = None,
        announce: Callable[[Identity], None] | None = None,
        keep_open: tuple[int, ...] = (),
    ) -> Exit:
        cwd = self.path if log == "build" else self.workdir
        self.mark(log, spelled(command))
        return process.run(
            self.filled(command),
            cwd=cwd,
            env=self.env(cwd),
            log=self.log(log),
            timeout=timeout,
            cancel=cancel,
            secrets=self.secrets(),
            announce=announce,
            keep_open=keep_open,
        )

    def mark(self, log: Log, heading: str) -> None:
        """Start a new part of a log."""
        self.log(log).parent.mkdir(parents=True, exist_ok=True)
        self.log(log).touch(0o600)
        said = masking.mask(" ".join(heading.split()))
        line = f"{_MARK}{datetime.now(UTC):%Y-%m-%d %H:%M:%S} {said}\n"
        # A full disk loses the heading. It must not stop the command.
        with suppress(OSError), self.log(log).open("ab") as file:
            file.write(line.encode(errors="replace"))

    def output(self, log: Log) -> str:
        """The end of the last part of a log."""
        _, mark, after = process.tail(self.log(log)).rpartition(_MARK)
        text = (after.partition("\n")[2] if mark else after).strip()
        return masking.mask(text, self.secrets())  # Another owner's output has had no guardian.

    def filled(self, command: Command) -> Command:
        return command if isinstance(command, str) else tuple(map(self._fill, command))

    def _fill(self, text: str) -> str:
        return text.replace("{release}", str(self.path))
