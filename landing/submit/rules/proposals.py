"""A proposal: a change given as files or edits, by an agent that has no checkout."""

import hashlib
import json
import re
from collections.abc import Mapping
from typing import Annotated

from pydantic import AfterValidator, ConfigDict, Discriminator, Field, Tag, ValidationError

from affected_tests.paths import ancestors
from deploy.model.text import clipped, listed
from eventstore import Frozen
from landing.errors import RefusedError, SetupError
from landing.model.jobs import LARGEST_ANSWER
from landing.policy.filenames import fault_in
from landing.policy.validation import describe

LARGEST_PROPOSAL = LARGEST_ANSWER
MOST_FILES = 1000
MOST_EDITS = 100
PLAIN_FILE = "100644"

_LONGEST_PATH = 1024
_NOT_FILES = {"120000": "a symbolic link", "160000": "a submodule"}
_FOLDER = "040000"
_SHAPE = (
    '{"title": TEXT, "files": [{"path": TEXT, "beforeDigest": SHA256, "content": TEXT}]}. '
    'In place of content, a file may have "edits": [{"old": TEXT, "new": TEXT}]'
)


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


class Edit(Frozen):
    model_config = ConfigDict(extra="forbid")

    old: Annotated[str, AfterValidator(_unicode), Field(min_length=1)]
    new: Annotated[str, AfterValidator(_unicode)]


class EditedFile(Frozen):
    model_config = ConfigDict(extra="forbid", serialize_by_alias=True)

    path: str
    before_digest: Annotated[str, AfterValidator(_sha256)] = Field(alias="beforeDigest")
    edits: tuple[Edit, ...] = Field(min_length=1, max_length=MOST_EDITS)


def _form(file: object) -> str:
    has_edits = "edits" in file if isinstance(file, dict) else isinstance(file, EditedFile)
    return "edited" if has_edits else "whole"


AnyFile = Annotated[
    Annotated[ProposedFile, Tag("whole")] | Annotated[EditedFile, Tag("edited")],
    Discriminator(_form),
]


class Proposal(Frozen):
    model_config = ConfigDict(extra="forbid")

    title: Annotated[str, AfterValidator(_title)] = Field(description="The commit's subject.")
    files: tuple[AnyFile, ...] = Field(min_length=1, max_length=MOST_FILES)

    @property
    def digest(self) -> str:
        """Names the change. Its title, and the order of its files, do not make it another."""
        change = sorted(json.dumps(list(file.model_dump().values())) for file in self.files)
        return digest_of("\n".join(change).encode())

    @property
    def edited(self) -> list[str]:
        return [file.path for file in self.files if isinstance(file, EditedFile)]

    @property
    def deleted(self) -> set[str]:
        return {f.path for f in self.files if isinstance(f, ProposedFile) and f.content is None}

    def contents(self, before: Mapping[str, bytes]) -> dict[str, bytes | None]:
        """The new bytes of each file. `before` has the old ones of those that are edited."""
        return {file.path: _content(file, before) for file in self.files}


def _content(file: ProposedFile | EditedFile, before: Mapping[str, bytes]) -> bytes | None:
    if isinstance(file, ProposedFile):
        return None if file.content is None else file.content.encode()
    content = before[file.path]
    if digest_of(content) != file.before_digest:  # Git's reader gave a stand-in.
        raise _bad_path(file.path, "is over 16 MiB, which is too large to edit")
    is_crlf = 0 < content.count(b"\r\n") == content.count(b"\n")
    for number, edit in enumerate(file.edits, start=1):
        old, new = edit.old.encode(), edit.new.encode()
        if is_crlf and b"\r" not in old + new:
            old, new = old.replace(b"\n", b"\r\n"), new.replace(b"\n", b"\r\n")
        at = content.find(old)
        if at < 0 or content.find(old, at + 1) >= 0:
            raise _no_single_match(file.path, number, is_missing=at < 0)
        content = content.replace(old, new)
    return content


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
    paths, deleted = [file.path for file in proposal.files], proposal.deleted
    files = {path for path, mode in modes.items() if mode != _FOLDER}.union(paths) - deleted
    folders = {folder for path in files for folder in ancestors(path)}
    for path in paths:
        for part in (*ancestors(path), path):
            if kind := _NOT_FILES.get(modes.get(part, "")):
                raise _bad_path(path, f"is {kind}" if part == path else f"leads through {kind}")
        if (modes.get(path) == _FOLDER) if path in deleted else (path in folders):
            raise _bad_path(path, "is a folder")
        if path not in deleted and files.intersection(ancestors(path)):
            raise _bad_path(path, "leads through a file")


def stale_files(proposal: Proposal, digests: Mapping[str, str]) -> dict[str, str | None]:
    """The true digest of each file that is not as the proposal saw it. None: there is no file."""
    stale = (f.path for f in proposal.files if f.before_digest != digests.get(f.path))
    return {path: digests.get(path) for path in sorted(stale)}


def stale(digests: Mapping[str, str | None], base: str) -> RefusedError:
    now = listed([f"{path} (now {digest or 'null'})" for path, digest in digests.items()])
    return RefusedError(
        "stale-digest",
        f"The beforeDigest of {now} does not match {base}, so nothing was queued.",
        "Get those files with `landing read`, redo the change on what they hold, and propose that.",
        digests=dict(digests),
    )


def require_plain_paths(proposal: Proposal) -> None:
    seen, deleted = set(), proposal.deleted
    for file in proposal.files:
        if fault := "is given twice" if file.path in seen else _fault_in(file.path):
            raise _bad_path(file.path, fault)
        if file.path in deleted and file.before_digest is None:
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


def _no_single_match(path: str, number: int, is_missing: bool) -> RefusedError:
    where = "nowhere" if is_missing else "more than once"
    return RefusedError(
        "bad-edit",
        f"The `old` of edit {number} is found {where} in {path}, so nothing was queued.",
        "Copy it exactly from `landing read`, with enough around it to match once. "
        "Each edit sees the result of those before it.",
    )


def _bad_path(path: str, fault: str) -> RefusedError:
    return RefusedError(
        "bad-path",
        f"The path {clipped(path, 160)!r} {fault}, so nothing was queued.",
        "Name each ordinary file once, from the root of the repository.",
    )
