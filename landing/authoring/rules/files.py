"""Files in requests and answers: which an answer may write, and what it must not lose."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence

from deploy.model.text import listed
from landing.authoring.rules.requests import BadAnswerError
from landing.errors import LaneError
from landing.submit.rules import proposals
from landing.submit.rules.proposals import Proposal, ProposedFile, digest_of

File = ProposedFile
Contents = Mapping[str, str | None]
"""None: the file is absent, or is to be deleted."""

_BOM = "\ufeff"
_OLD = r"(?:existing|remaining|previous|original|other|same|old|unchanged)"
_CODE = r"(?:code|file|content|implementation|functions?|methods?|tests?|imports|class|logic|body)"
_AS_IT_WAS = r"(?:unchanged|omitted|the[ ]same|as[ ]before|as[ ]is|goes?[ ]here)"
_PLACEHOLDER = re.compile(
    rf"""^\W*(?:\.\.\.|…)[ ]\W*(?:the[ ])?(?:rest\b|{_OLD}\b)
    | ^\W*(?:\#|//|/\*|<!--|--)\W*(?:
        (?:keep[ ])?(?:the[ ]|all[ ])?(?:rest[ ]of[ ](?:the[ ])?|{_OLD}[ ]){_CODE}
            (?:\W*$|.*{_AS_IT_WAS})
        | (?:the[ ])?(?:rest|everything[ ]else|{_CODE})[ ]
            (?:is[ ]|remains?[ ]|stays?[ ])?{_AS_IT_WAS}\W*$
        | (?:same[ ]as[ ]before|unchanged|.*omitted[ ]for[ ]brevity)\W*$
    )""",
    re.IGNORECASE | re.VERBOSE,
)


def as_file(path: str, content: str | None) -> File:
    digest = None if content is None else digest_of(content.encode())
    return File.model_validate({"path": path, "beforeDigest": digest, "content": content})


def as_text(content: bytes) -> str | None:
    text = content.decode(errors="replace")
    return text if text.encode() == content and "\0" not in text else None


def check_files(
    files: Sequence[File],
    given: Iterable[File],
    modes: Mapping[str, str],
    may_add: Callable[[str], bool] = lambda path: False,
) -> None:
    """An answer may write the files that it was `given`. `modes` has all that the tree holds."""
    before = {file.path: file for file in given}
    proposal = Proposal.model_construct(title="", files=tuple(files))
    try:
        proposals.require_plain_paths(proposal)
        new = [file.path for file in files if file.path not in before]
        if astray := [path for path in new if path in modes or not may_add(path)]:
            allowed = f"It gives you {listed(list(before), 8) or 'no file'}."
            why = f"This request does not let you write {listed(astray)}. {allowed}"
            raise BadAnswerError("path-not-allowed", why)
        if any(file.before_digest is None for file in files):
            proposals.require_room(proposal, modes)
    except LaneError as error:
        why = error.message.replace(", so nothing was queued", "")
        raise BadAnswerError("bad-path", why) from None
    for file in files:
        old = before.get(file.path) or as_file(file.path, None)
        if file.before_digest != old.before_digest:
            why = f"The beforeDigest of {file.path} must be {old.before_digest or 'null'}."
            raise BadAnswerError("stale-digest", why)
        if "\0" in (file.content or ""):
            raise BadAnswerError("not-text", f"{file.path} holds a NUL character.")
    old_lines = {line.strip() for f in before.values() for line in (f.content or "").splitlines()}
    for file in files if old_lines else ():
        for line in map(str.strip, (file.content or "").splitlines()):
            if line not in old_lines and _PLACEHOLDER.search(line[:200]):
                why = f"{file.path} has `{line[:200]}` in place of old code. Give the whole file."
                raise BadAnswerError("placeholder", why)


def saved_like(old: str | None, new: str | None) -> str | None:
    """Models drop a byte order mark and carriage returns without meaning to."""
    if old is None or new is None:
        return new
    if "\r" not in new and 0 < old.count("\r\n") == old.count("\n"):
        new = new.replace("\n", "\r\n")
    return _BOM + new if old.startswith(_BOM) and not new.startswith(_BOM) else new


def loss(old: str | None, new: str | None) -> str | None:
    """What to tell a reader, if most of a file is gone."""
    if not old or (new is not None and 2 * len(new) >= len(old)):
        return None
    lines = len(old.splitlines())
    if new is None:
        return f"is deleted, with its {lines} lines"
    return f"drops most of its text, from {lines} lines to {len(new.splitlines())}"
