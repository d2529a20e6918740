"""Making a release, while the old one still serves."""

import os
import shlex
import stat
import tempfile
from pathlib import Path

from deploy.model.errors import NO_SPACE, CancelledError, FaultError, host_faults
from deploy.model.events import Fault
from deploy.releases import locks, shared_state
from deploy.releases.release import Release
from deploy.releases.source import Source
from deploy.runtime import setup
from deploy.runtime.files import remove, walk
from deploy.runtime.process import Exit
from deploy.runtime.steps import Flag, spelled

_TRY_LATER = 75  # EX_TEMPFAIL
_NO_ROOM = 4 << 20


def build(
    release: Release,
    source: Source,
    lock: int,
    cancel: Flag | None = None,
    link: bool = False,
    assembled: bool = False,
) -> None:
    """Build afresh, or leave nothing behind. Each step holds `lock` for as long as it lives."""
    try:
        with host_faults("building the release"):
            if not assembled:
                discard(release)
                assemble(release, source, lock, cancel)
            if release.settings.workspace:
                source.workspace.prepare(release)
            else:
                remove(release.path / ".git")  # It would be wrong from the first skip on.
                for file in walk(release.path):
                    make_read_only(file)
            if link:
                shared_state.link(release, None)
            _write_launchers(release)  # Last, since it marks the release as whole.
            if disk_is_full(release.folders.home):  # The steps after the stop must be recorded too.
                raise FaultError("host-error", "The release leaves no room.")
    except BaseException as error:
        if isinstance(error, FaultError):  # Before the room is freed again.
            error.fault = in_view_of_the_disk(error.fault, release.folders.home)
        discard(release)
        raise


def assemble(release: Release, source: Source, lock: int, cancel: Flag | None) -> None:
    """The slow part of a build: the files, the set-up and the build steps."""
    release.environment.mkdir(parents=True)
    release.path.mkdir(parents=True)
    source.check_out(release.commit, release.path)
    _set_up(release, lock, cancel)
    for step in release.settings.build:
        timeout = release.settings.build_timeout
        ended = release.run(step, "build", timeout, cancel, keep_open=(lock,))
        if not ended.ok:
            detail = f"The build step `{spelled(step)}` {ended.describe()}."
            raise _failure(release, detail, ended)


def is_built(release: Release) -> bool:
    return release.path.is_dir() and release.folders.launcher(release.name).exists()


def rebuild(release: Release, source: Source, cancel: Flag | None) -> None:
    """Bring back a release that has run before, if it was deleted."""
    if is_built(release):
        return
    try:
        with locks.held(release.folders, "build") as lock, host_faults("building the release"):
            if release.path.is_dir() and not release.environment.exists():
                set_aside(release)
            build(release, source, lock.fileno(), cancel, link=True)
    except FaultError as error:
        detail = f"Release {release.name} is gone, and could not be built again. {error}"
        raise FaultError("host-error", detail, error.fault.output) from error


def set_aside(release: Release) -> None:
    """For a release that cannot be used, but may hold what the process wrote."""
    release.folders.aside.mkdir(exist_ok=True)
    release.path.rename(tempfile.mkdtemp(prefix=f"{release.name}-", dir=release.folders.aside))


def discard(release: Release) -> None:
    release.folders.launcher(release.name).unlink(missing_ok=True)
    remove(release.path)
    remove(release.environment)


def disk_is_full(folder: Path) -> bool:
    """Room is asked for, since a quota does not show in the free space."""
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            os.posix_fallocate(file.fileno(), 0, _NO_ROOM)
    except OSError as error:
        return error.errno in NO_SPACE
    return False


def in_view_of_the_disk(fault: Fault, folder: Path) -> Fault:
    """Whatever fails on a full disk is put down to that."""
    if fault.reason != "disk-full" and disk_is_full(folder):
        return fault.but(reason="disk-full", detail=f"The disk is full. {fault.detail}")
    return fault


def make_read_only(file: Path) -> None:
    found = file.lstat()
    # Installers hard-link files from their caches, which are not ours to change.
    if stat.S_ISREG(found.st_mode) and found.st_nlink == 1:
        file.chmod(stat.S_IMODE(found.st_mode) & ~0o222)


def _set_up(release: Release, lock: int, cancel: Flag | None) -> None:
    folders, spec = release.folders, release.deploy.spec
    release.mark("build", f"set up {release.name}")
    try:
        setup.prepare(
            release.path,
            release.environment,
            spec.setup,
            interpreter=spec.interpreter,
            checkout=folders.checkout,
            cache=folders.home / "setup",
            env={**folders.env, "LANDING_ROLE": "agent"},
            log=release.log("build"),
            cancel=cancel,
            secrets=release.secrets(),
            keep_open=(lock,),
        )
    except setup.SetupFailed as error:
        raise _failure(release, str(error), error.exit) from error


def _failure(release: Release, detail: str, ended: Exit | None) -> Exception:
    if ended and (ended.cancelled or ended.lost):  # Either way, the step is taken again.
        return CancelledError()
    temporary = ended is not None and ended.code == _TRY_LATER
    return FaultError(
        "host-error" if temporary else "build-failed", detail, release.output("build")
    )


def _write_launchers(release: Release) -> None:
    """Scripts with which another owner starts a command just as the supervisor would."""
    folders, python = release.folders, release.environment / "python"
    variables = {"VIRTUAL_ENV": str(python), **release.variables()}
    path = shlex.quote(variables.pop("PATH")) if "PATH" in variables else '"$PATH"'
    settings = shlex.join(f"{name}={value}" for name, value in variables.items())
    _write_script(
        folders.launcher(release.name),
        f"cd {shlex.quote(str(release.workdir))} || exit\n"
        "unset PYTHONPATH PYTHONHOME\n"
        f'exec env {settings} PATH={shlex.quote(str(python / "bin"))}:{path} "$@"',
    )
    _write_script(
        folders.home / "launch",
        f"release=$(readlink -v {shlex.quote(str(folders.current))}) || exit\n"
        f'exec {shlex.quote(str(folders.environments))}/"${{release##*/}}"/launch "$@"',
    )


def _write_script(path: Path, body: str) -> None:
    draft = path.with_suffix(".new")
    draft.write_bytes(os.fsencode(f"#!/bin/sh\n{body}\n"))
    draft.chmod(0o755)
    draft.replace(path)
