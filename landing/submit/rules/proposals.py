"""A proposal: a change given as whole files, by an agent that has no checkout."""

import hashlib
import json
import re
from collections.abc import Mapping
from typing import Annotated

from pydantic import AfterValidator, ConfigDict, Field, ValidationError

from affected_tests.paths import ancestors
from deploy.model.text import clipped, listed
from eventstore import Frozen
from landing.errors import RefusedError, SetupError
from landing.model.jobs import LARGEST_ANSWER
from landing.policy.filenames import fault_in
from landing.policy.validation import describe

LARGEST_PROPOSAL = LARGEST_ANSWER
MOST_FILES = 1000
PLAIN_FILE = "100644"

_LONGEST_PATH = 1024
_NOT_FILES = {"120000": "a symbolic link", "160000": "a submodule"}
_FOLDER = "040000"
_SHAPE = '{"title": TEXT, "files": [{"path": TEXT, "beforeDigest": SHA256, "content": TEXT}]}'


def _title(title: str) -> str:
    line = " ".join(title.replace("\0", " ").split()).encode(errors="replace").decode()
    if not line:
        raise ValueError("cannot be blank")
    return line[:200]


def _sha256(digest: str) -> str:
    if not re.fullmatch("[0-9a-fA-F]{64}", digest):
        raise ValueError("must be a SHA-256 in 64 hex digits, or null for a new file")
    return digest.lower()


def _unicode(content: str) -> str:
    if re.search("[\ud800-\udfff]", content):
        raise ValueError("holds half of a surrogate pair, which UTF-8 cannot store")
    return content


class ProposedFile(Frozen):
    model_config = ConfigDict(extra="forbid", serialize_by_alias=True)

    path: str = Field(description="From the root of the repository, with / between folders.")
    before_digest: Annotated[str, AfterValidator(_sha256)] | None = Field(
        alias="beforeDigest", description="The SHA-256 of trunk's bytes, in hex. Null: a new file."
    )
    content: Annotated[str, AfterValidator(_unicode)] | None = Field(
        description="The whole new text. Null deletes the file."
    )


class Proposal(Frozen):
    model_config = ConfigDict(extra="forbid")

    title: Annotated[str, AfterValidator(_title)] = Field(description="The commit's subject.")
    files: tuple[ProposedFile, ...] = Field(min_length=1, max_length=MOST_FILES)

    @property
    def digest(self) -> str:
        """Names the change. Its title, and the order of its files, do not make it another."""
        change = sorted(json.dumps([f.path, f.before_digest, f.content]) for f in self.files)
        return digest_of("\n".join(change).encode())

    @property
    def contents(self) -> dict[str, bytes | None]:
        return {f.path: None if f.content is None else f.content.encode() for f in self.files}


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def parse_proposal(document: bytes) -> Proposal:
    if len(document) > LARGEST_PROPOSAL:
        raise RefusedError(
            "proposal-too-large",
            "The proposal is larger than 2 MiB.",
            "Split it, or commit the files on a branch and submit that.",
        )
    try:
        proposal = Proposal.model_validate(json.loads(document))
    except ValidationError as error:
        raise _invalid(describe(error, Proposal).replace("a table", "an object")) from None
    except (ValueError, RecursionError) as error:
        raise _invalid(f"it is not JSON: {clipped(str(error), 200)}.") from None
    require_plain_paths(proposal)
    return proposal


def require_room(proposal: Proposal, modes: Mapping[str, str]) -> None:
    """Refuse a path that is no place for a file. `modes` has every file and folder of the base."""
    contents = proposal.contents
    kept = {path for path, mode in modes.items() if mode != _FOLDER} - contents.keys()
    files = kept | {path for path, content in contents.items() if content is not None}
    folders = {folder for path in files for folder in ancestors(path)}
    for path, content in contents.items():
        for part in (*ancestors(path), path):
            if kind := _NOT_FILES.get(modes.get(part, "")):
                raise _bad_path(path, f"is {kind}" if part == path else f"leads through {kind}")
        if (path in folders) if content is not None else (modes.get(path) == _FOLDER):
            raise _bad_path(path, "is a folder")
        if content is not None and files.intersection(ancestors(path)):
            raise _bad_path(path, "leads through a file")


def stale_paths(proposal: Proposal, digests: Mapping[str, str]) -> list[str]:
    """The files that are not as the proposal saw them. `digests` lacks those that do not exist."""
    return sorted(f.path for f in proposal.files if f.before_digest != digests.get(f.path))


def stale(paths: list[str], base: str) -> RefusedError:
    return RefusedError(
        "stale-digest",
        f"The beforeDigest of {listed(paths)} does not match {base}, so nothing was queued.",
        "Read those files again, redo the change on what they now hold, and propose that.",
    )


def require_plain_paths(proposal: Proposal) -> None:
    seen = set()
    for file in proposal.files:
        if fault := "is given twice" if file.path in seen else _fault_in(file.path):
            raise _bad_path(file.path, fault)
        if file.content is None and file.before_digest is None:
            raise _invalid(f"it deletes {listed([file.path])}, and gives no beforeDigest for it.")
        seen.add(file.path)


def _fault_in(path: str) -> str | None:
    try:
        raw = path.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        return "is no file name"
    if fault := fault_in(path, _LONGEST_PATH):
        return fault
    if "\\" in path:
        return "is not a plain path, such as skills/greet.md"
    return None if raw.decode(errors="surrogateescape") == path else "spells UTF-8 as escaped bytes"


def _invalid(problem: str) -> SetupError:
    return SetupError("invalid-proposal", f"The proposal is invalid: {problem}", f"Send {_SHAPE}.")


def _bad_path(path: str, fault: str) -> RefusedError:
    return RefusedError(
        "bad-path",
        f"The path {clipped(path, 160)!r} {fault}, so nothing was queued.",
        "Name each ordinary file once, from the root of the repository.",
    )
