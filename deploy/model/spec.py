"""What `[deploy]` may say, and the frozen recipe of one release."""

import signal
from pathlib import PurePosixPath
from typing import Annotated, Literal, Self, get_args
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, WrapValidator, model_validator

from deploy.runtime.steps import Command, SetupStep
from eventstore import Frozen


def _inside_release(path: str) -> str:
    parts = PurePosixPath(path).parts
    if not parts or path.startswith("/") or {"..", ".git"} & set(parts) or "\0" in path:
        raise ValueError("must be a path inside the repository, such as 'data/' or '.env'")
    if "*" in path:
        raise ValueError("must name one file or folder, not a glob")
    return "/".join(parts) + ("/" if path.endswith("/") else "")


def _web_address(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("must be a URL such as 'http://127.0.0.1:8080/health'")
    if not url.isascii() or not url.isprintable() or " " in url:
        raise ValueError("must be percent-encoded, with no spaces")
    return url


def _address(text: str) -> str:
    parts = urlsplit(f"//{text}")
    if parts.netloc != text or not parts.hostname or not parts.port or "@" in text:
        raise ValueError("must be host:port, such as '127.0.0.1:8080' or '[::1]:8080'")
    return text


def _catchable_signal(name: str) -> str:
    full = "SIG" + name.upper().removeprefix("SIG")
    if full not in signal.Signals.__members__ or full in ("SIGKILL", "SIGSTOP"):
        raise ValueError("must name a signal that a process can handle, such as 'HUP'")
    return full


def is_under(path: str, root: str) -> bool:
    """Whether `path` is `root` or lies inside it."""
    return f"{path.rstrip('/')}/".startswith(f"{root.rstrip('/')}/")


_LONGEST = 30 * 86400
_Seconds = Annotated[float, Field(gt=0, le=_LONGEST)]
_Url = Annotated[str, AfterValidator(_web_address)]
_Paths = tuple[Annotated[str, AfterValidator(_inside_release)], ...]
_Variable = Annotated[str, Field(pattern=r"^[^=\x00]+$")]
_Text = Annotated[str, Field(pattern=r"^[^\x00]*$")]


class _Table(Frozen):
    model_config = ConfigDict(extra="forbid")

    def _needs_one_of(self, *keys: str) -> Self:
        if sum(bool(getattr(self, key)) for key in keys) != 1:
            raise ValueError(f"needs exactly one of {', '.join(f'`{key}`' for key in keys)}")
        return self


class Ready(_Table):
    """How to tell that the process serves."""

    http: _Url | None = Field(None, description="A GET of this URL answers with 2xx.")
    run: Command | None = Field(None, description="This command exits 0.")
    notify: bool = Field(False, description="The process sends READY=1 to $NOTIFY_SOCKET.")
    timeout: _Seconds = Field(5, description="The time limit of one probe.")
    interval: _Seconds = Field(1, description="The pause between probes during probation.")
    failures: int = Field(3, ge=1, description="This many failed probes in a row fail probation.")

    @model_validator(mode="after")
    def _has_one_probe(self) -> Self:
        return self._needs_one_of("http", "run", "notify")


class Drain(_Table):
    """Asks the old process to finish its work. It is repeated until it succeeds."""

    http: _Url | None = Field(None, description="A POST to this URL answers with 2xx when idle.")
    run: Command | None = Field(None, description="This command exits 0 when idle.")
    timeout: _Seconds = Field(300, description="The deadline for the whole drain.")
    on_timeout: Literal["stop", "postpone"] = Field(
        "stop", description="At the deadline: cut the work off, or try the restart again later."
    )

    @model_validator(mode="after")
    def _has_one_hook(self) -> Self:
        return self._needs_one_of("http", "run")


class Reload(_Table):
    """Tells the process that hot files have changed."""

    signal: Annotated[str, AfterValidator(_catchable_signal)] | None = Field(
        None, description="Sent to the process, such as 'HUP'."
    )
    run: Command | None = Field(None, description="Run in the live release; must exit 0.")
    timeout: _Seconds = Field(30, description="The time limit of `run`.")

    @model_validator(mode="after")
    def _has_one_hook(self) -> Self:
        return self._needs_one_of("signal", "run")


class DeploySettings(_Table):
    """How a commit becomes the running process. In a list, {release} is the release's path."""

    command: Command | None = Field(
        None, description="The process. Without it or `restart`, an outside supervisor deploys."
    )
    restart: Command | None = Field(
        None, description="In place of `command`: has another owner restart it from `current`."
    )
    stop: Command | None = Field(
        None, description="With `restart`: has the owner stop it. Snapshots and migrate need this."
    )
    listen: Annotated[str, AfterValidator(_address)] | None = Field(
        None, description="host:port. The supervisor holds it, and passes it as descriptor 3."
    )
    workdir: _Text | None = Field(
        None, description="A fixed working directory, from the checkout. Default: the release."
    )
    env: dict[_Variable, _Text] = Field({}, description="Variables for the process and its hooks.")
    build: tuple[Command, ...] = Field(
        (), description="Steps run in the new release, before anything is stopped."
    )
    build_timeout: _Seconds = Field(1800, description="The time limit of each build step.")
    shared: _Paths = Field(
        (), description="Kept outside the releases and linked into each. End folders with /."
    )
    workspace: bool = Field(
        False, description="The release is a writable checkout, and what changes there is landed."
    )
    quiet: _Seconds = Field(15, description="How long a workspace must rest before it is captured.")
    snapshot: _Paths = Field(
        (), description="Shared paths to copy after the stop, and to restore on rollback."
    )
    migrate: Command | None = Field(
        None, description="Run in the new release between stop and start, never twice."
    )
    migrate_timeout: _Seconds = Field(600, description="The time limit of `migrate`.")
    ready: Ready | None = Field(None, description="Absent: being alive counts as ready.")
    drain: Drain | None = Field(None, description="Absent: the process is stopped at once.")
    reload: Reload | None = Field(None, description="Absent: the process reads hot files afresh.")
    start_timeout: _Seconds = Field(60, description="How long it may take to become ready.")
    probation: float = Field(
        30, ge=0, le=_LONGEST, description="How long a new release is watched once it is ready."
    )
    stop_timeout: float = Field(10, ge=0, le=_LONGEST, description="The time from TERM to KILL.")
    gather: float = Field(
        120, ge=0, le=_LONGEST, description="The least time between restarts while more is landing."
    )
    watch: float = Field(
        3600, ge=0, le=_LONGEST, description="How long what went live stays suspect. 0: never."
    )
    keep: int = Field(5, ge=2, le=1000, description="How many releases stay on disk.")

    @property
    def supervised(self) -> bool:
        """Whether `landing supervise` can run this release."""
        return self.command is not None or self.restart is not None

    @model_validator(mode="after")
    def _fits_its_owner(self) -> Self:
        if self.command and self.restart:
            raise ValueError("takes `command` or `restart`, not both")
        if self.listen and not self.command:
            raise ValueError("`listen` needs `command`")
        if self.stop and not self.restart:
            raise ValueError("`stop` goes with `restart`")
        if (self.snapshot or self.migrate) and not (self.command or self.stop):
            raise ValueError(
                "`snapshot` and `migrate` need the process stopped: "
                "set `command`, or both `restart` and `stop`"
            )
        if self.restart and self.ready and self.ready.notify:
            raise ValueError("`ready.notify` needs `command`: use `http` or `run` with `restart`")
        if self.reload and self.reload.signal and not self.command:
            raise ValueError("`reload.signal` needs `command`: use `reload.run`")
        return self

    @model_validator(mode="after")
    def _state_is_laid_out_clearly(self) -> Self:
        for key, paths in (("shared", self.shared), ("snapshot", self.snapshot)):
            for index, path in enumerate(paths):
                if any(is_under(path, other) or is_under(other, path) for other in paths[:index]):
                    raise ValueError(
                        f"`{key}` names {path!r} twice, or inside another of its paths"
                    )
        for path in self.snapshot:
            if not any(is_under(path, root) for root in self.shared):
                raise ValueError(f"`snapshot` names {path!r}, which is not under a `shared` path")
        return self

    @model_validator(mode="after")
    def _placeholders_stay_out_of_the_shell(self) -> Self:
        hooks = (hook.run for hook in (self.ready, self.drain, self.reload) if hook)
        for command in (self.command, self.restart, self.stop, self.migrate, *self.build, *hooks):
            if isinstance(command, str) and "{release}" in command.replace("${release}", ""):
                raise ValueError(
                    "{release} never passes through sh: use a list, or $LANDING_RELEASE_PATH"
                )
        return self


def _as_stored(kind: object, value: object) -> object:
    """A table with the keys that are known today, and with none of today's rules applied."""
    if isinstance(value, list):
        return tuple(_as_stored(kind, each) for each in value)
    for table in (kind, *get_args(kind)):
        if isinstance(value, dict) and isinstance(table, type) and issubclass(table, BaseModel):
            known = table.model_fields.keys() & value.keys()
            fields = {
                key: _as_stored(table.model_fields[key].annotation, value[key]) for key in known
            }
            return table.model_construct(None, **fields)
    return value


def _stored(table: type[BaseModel]) -> WrapValidator:
    return WrapValidator(lambda value, _: _as_stored(table, value))


class ReleaseSpec(Frozen):
    """All of a commit's policy that shapes its release. A change to it needs a restart.

    It is stored. Its tables were checked when the policy was read, and never are again.
    """

    settings: Annotated[DeploySettings, _stored(DeploySettings)]
    setup: Annotated[tuple[SetupStep, ...], _stored(SetupStep)] = ()
    interpreter: str | None = None
    """As the policy gives it."""
