"""Real projects from PyPI, each made into a repository, and the faults seeded in them."""

import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import venv
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import click
import platformdirs

DATA = Path(__file__).parent / "data"
work_option = click.option(
    "--work",
    type=click.Path(file_okay=False, path_type=Path),
    default=platformdirs.user_cache_path("landing-lane-bench"),
    help="Where downloads and environments are kept between runs.",
)
_LITTER = "__pycache__/\n.pytest_cache/\n.ruff_cache/\n.testmondata*\n*.egg-info/\n"


@dataclass(frozen=True)
class Fault:
    id: str
    path: str
    line: int
    op: str
    text: str
    kind: str
    failing: list[str]

    def applied_to(self, content: bytes) -> bytes:
        lines, added = content.splitlines(keepends=True), f"{self.text}\n".encode()
        before, after = b"".join(lines[: self.line - 1]), b"".join(lines[self.line - 1 :])
        return {
            "insert_before": before + added + after,
            "truncate": before,
            "append": content.removesuffix(b"\n") + b"\n" + added,
        }[self.op]


@dataclass(frozen=True)
class Project:
    name: str
    checkout: Path
    """A repository whose HEAD is the source distribution, unchanged."""
    install: list[str]
    pytest_args: list[str]
    faults: list[Fault]
    seconds: Mapping[str, float]
    """Each test file's own time."""

    @classmethod
    def prepare(cls, description: Path, work: Path) -> "Project":
        spec = json.loads(description.read_text())
        checkout = unpack(spec["name"], spec["version"], work)
        faults = [Fault(**fault) for fault in spec["faults"]]
        return cls(
            spec["name"], checkout, spec["install"], spec["pytest_args"], faults, spec["seconds"]
        )

    def python(self, *extras: str) -> Path:
        """An interpreter with the project (editable), its pinned packages and `extras`."""
        folder = self.checkout.parent / "-".join(["venv", *extras]).replace("==", "-")
        python = folder / "bin" / "python"
        if not (folder / "ready").exists():
            venv.create(folder, clear=True, symlinks=True)
            _pip("--python", python, "install", "-e", self.checkout, *self.install, *extras)
            (folder / "ready").touch()
        return python

    def pytest(
        self, python: Path, *arguments: str, env: Mapping[str, str] | None = None
    ) -> subprocess.CompletedProcess[str]:
        with tempfile.TemporaryDirectory() as home:  # some suites write to the home folder
            # Without bytecode, a quick edit of the same size cannot run stale code.
            ours = {"HOME": home, "PYTEST_DEBUG_TEMPROOT": home, "PYTHONDONTWRITEBYTECODE": "1"}
            return subprocess.run(
                [python, "-m", "pytest", *self.pytest_args, *arguments],
                cwd=self.checkout,
                env={**os.environ, **ours, **(env or {})},
                capture_output=True,
                text=True,
                timeout=1800,
            )

    def outcomes(self) -> dict[str, tuple[float, bool]]:
        """Run the whole suite: each test's seconds, and whether it failed.

        A file that cannot be collected has its own name for an id, and the whole suite "".
        """
        with tempfile.NamedTemporaryFile("r") as report:
            env = {"PYTHONPATH": str(DATA), "BENCH_REPORT": report.name}
            options = ("-p", "bench_report", "--tb=no", "--continue-on-collection-errors")
            self.pytest(self.python(), *options, env=env)
            found = json.loads(report.read() or '{"": [0, true]}')
        return {test: (seconds, failed) for test, (seconds, failed) in found.items()}

    @contextmanager
    def seeded(self, fault: Fault) -> Iterator[None]:
        """Hold `fault` in the working tree, uncommitted."""
        restore(self.checkout)
        file = self.checkout / fault.path
        file.write_bytes(fault.applied_to(file.read_bytes()))
        try:
            yield
        finally:
            restore(self.checkout)


def unpack(name: str, version: str, work: Path) -> Path:
    """Make a source distribution into a repository under `work`, unless it is there."""
    folder = work.resolve() / f"{name}-{version}"
    checkout = folder / "checkout"
    if not checkout.exists():
        shutil.rmtree(folder, ignore_errors=True)
        _pip("download", "--no-deps", "--no-binary", name, "-d", folder, f"{name}=={version}")
        with tarfile.open(next(folder.glob("*.tar.gz"))) as archive:
            archive.extractall(folder / "unpacked", filter="data")
        source = next((folder / "unpacked").iterdir())
        commit_all(source)
        source.rename(checkout)
    restore(checkout)
    return checkout


def commit_all(folder: Path) -> None:
    git(folder, "init", "--quiet")
    (folder / ".git" / "info" / "exclude").write_text(_LITTER)
    git(folder, "add", "--all")
    identity = ("-c", "user.name=bench", "-c", "user.email=bench@example.invalid")
    git(folder, *identity, "commit", "--quiet", "--no-gpg-sign", "--message", "Start")


def restore(checkout: Path) -> None:
    git(checkout, "reset", "--quiet", "--hard")
    git(checkout, "clean", "--quiet", "--force", "-d")


def git(folder: Path, *arguments: str) -> None:
    subprocess.run(["git", "-C", folder, *arguments], check=True)


def _pip(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", "pip", "--quiet", "--quiet", *arguments], check=True)
