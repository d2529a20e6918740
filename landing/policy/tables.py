"""The policy: what `landing.toml` may say."""

import graphlib
import tomllib
from collections import Counter
from pathlib import PurePosixPath
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, ByteSize, ConfigDict, Field, ValidationError, model_validator

from deploy.model.spec import DeploySettings
from deploy.runtime.steps import Command, SetupStep
from eventstore import Frozen
from landing.errors import SetupError
from landing.policy.authoring import AuthorSettings

POLICY_FILE = "landing.toml"
LARGEST_POLICY = 1024 * 1024
PLACEHOLDERS = ("{tests}", "{file}", "{affected}")

Tier = Literal[1, 2, 3]
RunnerName = Literal["pytest", "vitest", "jest"]


class InvalidPolicyError(SetupError):
    def __init__(self, problem: str) -> None:
        super().__init__(
            "invalid-policy", f"{POLICY_FILE} is invalid: {problem}", f"Correct {POLICY_FILE}."
        )


def _inside_repository(folder: str) -> str:
    path = PurePosixPath(folder)
    if path.is_absolute() or ".." in path.parts or "\0" in folder:
        raise ValueError("must be a folder inside the repository, such as 'ui'")
    return "/".join(path.parts)


def _holds_a_cache(path: str) -> str:
    if (path := _inside_repository(path)).partition("/")[0] in ("", ".git"):
        raise ValueError("must be a tool's own folder or file, such as '.mypy_cache'")
    return path


def _plain_glob(glob: str) -> str:
    if not glob.removeprefix("!").strip():
        raise ValueError("a glob cannot be empty")
    if "\\" in glob:
        raise ValueError("separate folders with /, not with a backslash")
    return glob


def _in_bytes(size: int) -> int:
    if not 10**6 <= size <= 2**60:
        raise ValueError("must be a size of at least a megabyte, with its unit, such as '2GB'")
    return size


Globs = tuple[Annotated[str, AfterValidator(_plain_glob)], ...]
Seconds = Annotated[float, Field(gt=0, le=30 * 86400)]
Variable = Annotated[str, Field(pattern=r"^[^=\x00]+$")]
Places = tuple[Annotated[str, Field(pattern=r"^[^\x00]+$")], ...]
Size = Annotated[ByteSize, AfterValidator(_in_bytes)]


class Table(Frozen):
    model_config = ConfigDict(extra="forbid")


class Paths(Table):
    """Classes of path, as anchored globs. Every other path is core."""

    hot: Globs = Field((), description="Read by the process at run time, so needs no restart.")
    docs: Globs = Field((), description="Read only by people.")
    ui: Globs = Field((), description="Built into the release: needs a build and a restart.")
    inert: Globs = Field((), description="Tested, but never loaded by the process.")
    protected: Globs = Field((), description="An operator must approve. landing.toml always is.")


class Queue(Table):
    batch: int = Field(32, ge=1, le=1000, description="The most landings verified together.")
    slots: int | None = Field(
        None,
        ge=1,
        le=256,
        description="Checks that may run at once. Spare slots verify ahead and share out tests.",
    )


class Python(Table):
    interpreter: str | None = Field(
        None,
        min_length=1,
        description="What `python` means. Default: the checkout's .venv, else python3 on PATH.",
    )


class Scoring(Table):
    """The command prints {"score": N} as its last line, and N must not fall."""

    tolerance: float = Field(
        0, ge=0, allow_inf_nan=False, description="How far below trunk's best the mean may be."
    )
    runs: int = Field(1, ge=1, le=100, description="How many runs make one measurement.")
    minimum: float | None = Field(
        None, allow_inf_nan=False, description="The worst mean that may land, whatever trunk has."
    )
    lower_is_better: bool = Field(False, description="For a cost, a latency or an error rate.")


class Check(Table):
    name: str = Field(min_length=1, max_length=100)
    runner: RunnerName | None = Field(None, description="Runs the affected tests, with a report.")
    run: Command | None = Field(
        None,
        description="A list is argv, and may hold {tests}, {file} or {affected}. "
        "A string goes to sh.",
    )
    cwd: Annotated[str, AfterValidator(_inside_repository)] = ""
    tiers: tuple[Tier, ...] = Field(
        (3,), min_length=1, description="The tiers that run it. With `score`, all by default."
    )
    paths: Globs = Field(
        (), description="Run it only when one of these changed or, with {affected}, is affected."
    )
    cache: tuple[Annotated[str, AfterValidator(_holds_a_cache)], ...] = Field(
        (), description="Its tool's caches, from `cwd`. They outlive a pass, as bytecode does."
    )
    parallel: bool = Field(
        False, description="Its test files may run side by side, so a long run shares the cores."
    )
    timeout: Seconds = 1800
    retries: int = Field(0, ge=0, le=10, description="How often to run failed tests again.")
    known_failures: Literal["hold", "tolerate"] = Field(
        "hold", description="What tests that fail on trunk too do to a landing that selects them."
    )
    needs: tuple[str, ...] = Field((), description="Checks that must pass first.")
    env: dict[Variable, str] = Field({}, description="Variables to set.")
    pass_env: tuple[Variable, ...] = Field((), description="Variables to take from the lane.")
    judge: str | None = Field(None, description="Fail if this check's tests miss a seeded fault.")
    faults: int = Field(8, ge=1, le=200, description="The most faults that `judge` seeds.")
    score: Scoring | None = None
    network: bool = Field(False, description="In the sandbox, give it this machine's network.")

    @model_validator(mode="before")
    @classmethod
    def _scores_prompts_too(cls, given: object) -> object:
        if isinstance(given, dict) and given.get("score") is not None:
            return {"tiers": (1, 2, 3), **given}
        return given

    @property
    def after(self) -> tuple[str, ...]:
        """The checks that must have passed before this one starts."""
        return self.needs if self.judge is None else (*self.needs, self.judge)

    @property
    def tolerates(self) -> bool:
        return self.known_failures == "tolerate"

    @property
    def takes_tests(self) -> bool:
        return self.runner is not None or self._has("{tests}")

    @property
    def runs_python_tests(self) -> bool:
        return self.takes_tests and self.runner in (None, "pytest")

    @property
    def per_file(self) -> bool:
        return self._has("{file}")

    @property
    def takes_affected(self) -> bool:
        return self._has("{affected}")

    def _has(self, placeholder: str) -> bool:
        return isinstance(self.run, tuple) and placeholder in self.run

    @model_validator(mode="after")
    def _has_one_clear_command(self) -> Self:
        if self.judge is not None and (self.run or self.runner):
            raise ValueError("`judge` takes its command from the check that it names")
        if self.run is None and self.runner is None and self.judge is None:
            raise ValueError("needs `run`, `runner` or `judge`")
        if self.tolerates and self.runner is None:
            raise ValueError("`known_failures` needs `runner`, whose report names the tests")
        words = (self.run,) if isinstance(self.run, str) else self.run or ()
        for placeholder in PLACEHOLDERS:
            inside = (word.replace(f"${placeholder}", "") for word in words if word != placeholder)
            if self.run == placeholder or any(placeholder in word for word in inside):
                raise ValueError(
                    f"{placeholder} must be a whole item of a list, as it never passes through sh"
                )
        if self.per_file and self.takes_tests:
            raise ValueError("cannot take both {file} and tests")
        if self.takes_affected and (self.per_file or self.takes_tests):
            raise ValueError("cannot take {affected} together with {file} or tests")
        if self.parallel and not self.takes_tests:
            raise ValueError("`parallel` needs `runner` or {tests}, whose files it shares out")
        if self.score and (self.judge or self.per_file or self.takes_tests or self.takes_affected):
            raise ValueError("`score` needs a plain `run`, which measures the whole commit")
        return self


class Affected(Table):
    guards: Globs = Field((), description="Tests that scan the repository: run on any code change.")
    foundations: Globs = Field((), description="Files whose change runs every test.")
    evidence: bool = Field(True, description="Narrow the selection by what earlier runs recorded.")
    audit: float = Field(
        86400, ge=0, description="Seconds between idle runs of the whole suite on trunk. 0: never."
    )


class Repair(Table):
    command: Command | None = Field(
        None, description="Gets a failure on stdin, and answers with a proposal. Default: [author]."
    )
    attempts: int = Field(5, ge=1, le=50, description="The most rounds for one landing.")
    timeout: Seconds = 600
    pass_env: tuple[Variable, ...] = Field((), description="Variables to take from the lane.")


class Notify(Table):
    command: Command = Field(description="Gets each rejection, hold and rollback on stdin.")
    timeout: Seconds = 30


class SandboxSettings(Table):
    """With this table, checks, set-up steps and repairs run in bubblewrap."""

    read: Places = Field((), description="More paths to show. From the checkout, or from / or ~.")
    write: Places = Field((), description="More paths that it may write.")
    memory: Size | None = Field(None, description="For each process, such as '4GB'.")
    file_size: Size | None = Field(None, description="For each file, such as '500MB'.")


class Limits(Table):
    """With this table, adding a likely secret or a `shared` path needs approval too."""

    landings_per_hour: int | None = Field(
        None, ge=1, le=100_000, description="Further landings are held until there is room."
    )
    restarts_per_hour: int | None = Field(
        None, ge=1, le=100_000, description="Further restarts wait, and share one."
    )
    rollbacks_in_a_row: int | None = Field(
        None, ge=1, le=100, description="So many pause the lane, until an operator resumes it."
    )


class Policy(Table):
    """What a change must prove before it lands, and what it takes to make it run."""

    paths: Paths = Field(default_factory=Paths)
    queue: Queue = Field(default_factory=Queue)
    python: Python = Field(default_factory=Python)
    setup: tuple[SetupStep, ...] = ()
    checks: tuple[Check, ...] = Field((), alias="check")
    affected: Affected = Field(default_factory=Affected)
    deploy: DeploySettings | None = None
    author: AuthorSettings = Field(default_factory=AuthorSettings)
    repair: Repair | None = None
    notify: Notify | None = None
    sandbox: SandboxSettings | None = None
    limits: Limits | None = None

    def check(self, name: str) -> Check:
        return next(check for check in self.checks if check.name == name)

    def runs_alike(self, other: "Policy", name: str) -> bool:
        """Whether both have this check, and would run it in the same way."""
        ours, theirs = ([c for c in each.checks if c.name == name] for each in (self, other))
        here, there = ((each.setup, each.python, each.sandbox) for each in (self, other))
        return (ours, here) == (theirs, there)

    @model_validator(mode="after")
    def _checks_can_be_ordered(self) -> Self:
        names = Counter(check.name for check in self.checks)
        python_tests = {check.name for check in self.checks if check.runs_python_tests}
        for check in self.checks:
            if names[check.name] > 1:
                raise ValueError(f"two checks are named {check.name!r}")
            if unknown := [need for need in check.needs if need not in names]:
                raise ValueError(f"check {check.name!r} needs {unknown[0]!r}, which is no check")
            judged = check.judge
            if judged is not None and judged not in python_tests:
                raise ValueError(f"{check.name!r} judges {judged!r}, which runs no Python tests")
        try:
            graphlib.TopologicalSorter({each.name: each.after for each in self.checks}).prepare()
        except graphlib.CycleError as cycle:
            raise ValueError(f"checks need each other: {', '.join(cycle.args[1])}") from None
        return self


def parse_policy(content: bytes) -> Policy:
    if len(content) > LARGEST_POLICY:
        raise InvalidPolicyError("it is larger than 1 MiB.")
    try:
        return Policy.model_validate(tomllib.loads(content.decode("utf-8-sig")))
    except UnicodeDecodeError:
        raise InvalidPolicyError("it is not saved as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InvalidPolicyError(f"{error}.") from None
    except RecursionError:
        raise InvalidPolicyError("it is nested too deeply.") from None
    except ValidationError as error:
        from landing.policy.validation import describe

        raise InvalidPolicyError(describe(error, Policy)) from None
