"""What a repair is given, and what it may change."""

from collections.abc import Callable, Collection, Mapping, Sequence

from pydantic import ConfigDict, Field

from affected_tests.globs import matcher
from deploy.model.text import listed
from eventstore import Frozen
from landing.authoring.rules.files import as_text
from landing.authoring.rules.judges import judges_of
from landing.guards.rules.suites import is_settings
from landing.model.events import FailureReport
from landing.model.landing import Landing
from landing.model.lifecycle_repair import RepairStopped, StopReason
from landing.policy.classify import Change, protected
from landing.policy.tables import Policy
from landing.submit.rules.proposals import Proposal, digest_of

MOST_TEXT = 1024 * 1024


class NoRepairError(Exception):
    def __init__(self, reason: StopReason, why: str) -> None:
        super().__init__(why)
        self.event = RepairStopped(reason=reason, why=why)


class HandedFile(Frozen):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    path: str
    before_digest: str = Field(serialization_alias="beforeDigest")
    content: str
    editable: bool


class RepairRequest(Frozen):
    """The command's stdin, or the input of an author's request."""

    landing: int
    title: str
    commit: str
    round: int
    attempts: int
    message: str
    failure: FailureReport
    files: tuple[HandedFile, ...]


def implicated(failure: FailureReport) -> list[str]:
    """The files that the failure points at, and then the tests that failed."""
    tests = [each.test for each in failure.failures if each.test]
    return list(dict.fromkeys([*failure.files, *tests]))


def off_limits(policy: Policy, tests: Collection[str]) -> Callable[[str], bool]:
    """A repair must satisfy its judges, not change them. `tests` are those known by name."""
    is_judge, is_inert = judges_of(policy), matcher(policy.paths.inert)

    def applies(path: str) -> bool:
        is_test = path in tests or is_judge(path) or is_inert(path)
        is_protected = bool(protected([Change(path, "", "", "", "")], policy.paths))
        return is_test or is_protected or is_settings(path.lower())

    return applies


def hand_over(
    contents: Mapping[str, bytes], is_off_limits: Callable[[str], bool]
) -> tuple[HandedFile, ...]:
    """The files that are text, for as long as there is room."""
    files, room = [], MOST_TEXT
    for path, content in contents.items():
        if len(content) <= room and (text := as_text(content)) is not None:
            room -= len(content)
            digest, editable = digest_of(content), not is_off_limits(path)
            files.append(
                HandedFile(path=path, before_digest=digest, content=text, editable=editable)
            )
    return tuple(files)


def require_allowed(
    proposal: Proposal, request: RepairRequest, is_off_limits: Callable[[str], bool]
) -> None:
    handed = {file.path for file in request.files}
    if paths := [file.path for file in proposal.files if is_off_limits(file.path)]:
        why = f"It would change {listed(paths)}: tests and protected paths are not for it to touch."
        raise NoRepairError("forbidden", why)
    if paths := [f.path for f in proposal.files if f.before_digest and f.path not in handed]:
        raise NoRepairError(
            "forbidden", f"It would change {listed(paths)}, which it was not given."
        )


def require_latest(landing: Landing, later: Sequence[Landing]) -> None:
    """An author's own newer commit beats any repair of the older one."""
    for other in later:
        same_author = other.agent == landing.agent or None in (other.agent, landing.agent)
        if landing.branch is not None and other.branch == landing.branch and same_author:
            raise NoRepairError("superseded", f"Landing {other.id} is newer work on its branch.")
