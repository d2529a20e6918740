"""Every write in the user's checkout: the bar, a preview, an accepted variant, and the sweep.

One lock orders them across processes. A file is listed in the ledger before it is first written,
and is replaced in one step, so after a kill it is whole and the sweep finds it. An editor takes no
lock, so each file is read once more just before that step.
"""

import json
import os
import shutil
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from deploy.runtime.files import remove
from eventstore import locks
from landing.authoring.live import roots as rooting
from landing.authoring.live import sources
from landing.authoring.live.jobs import LiveJob, on_show
from landing.authoring.live.rules import locating, marks
from landing.authoring.live.rules.frameworks import JSX, dialect_of
from landing.authoring.live.rules.records import Roots, Session
from landing.authoring.rules.drift import Rewrite, drifted
from landing.errors import RefusedError
from landing.git.gateway import Git
from landing.guards.rules.previews import MARK, PATTERN
from landing.lane.context import Lane
from landing.submit.rules.proposals import digest_of

_PATIENCE = 120
_BLINK = 0.15
"""Vite's watcher drops a change that follows another at once, and then serves a stale module."""
Change = Callable[[str], str]


def arrange(lane: Lane) -> None:
    """Make the checkout hold the job on show, if a helper runs. Repeating it is harmless."""
    with _ledger(state := rooting.state_of(lane)) as ledger:
        if (session := rooting.running(state)) is None:
            return
        roots, bars = session.roots, _bars(session)
        with lane.store.read() as reader:
            live = on_show(reader, roots.app)
        if live and live.is_accepting:
            return  # The accept takes the preview's place in one write.
        wraps: dict[Path, Change] = {}
        if live and live.preview:
            _publish(roots.folder / live.preview.name, live.preview.files)
            wraps[roots.repository / live.wish.target.path] = partial(_wrapped, live)
        for file in {*ledger.files(), *wraps, *bars}:
            ledger.dress(file, [each[file] for each in (wraps, bars) if file in each])
        for folder in roots.folder.glob("*/"):
            if not (live and live.preview and folder.name == live.preview.name):
                remove(folder)


def begin(session: Session, proof: str) -> None:
    """Record the session, and then put out its probe."""
    rooting.write_session(session)
    (folder := session.roots.folder).mkdir(parents=True, exist_ok=True)
    (folder / ".gitignore").write_text("*\n")
    (folder / "probe.json").write_text(json.dumps({"proof": proof}))


def write(roots: Roots, rewrites: Sequence[Rewrite]) -> tuple[list[str], list[str]]:
    """Write all of an accept, or none. Returns the files that have drifted, and notes."""
    with _ledger(roots.state) as ledger:
        bars = _bars(session) if (session := rooting.running(roots.state)) else {}
        files = {each.path: roots.repository / each.path for each in rewrites}
        while True:
            seen = {file: _read(file) for file in files.values()}
            found = {path: sources.read(roots, path) for path in files}
            third, texts = drifted(rewrites, found), {}
            for each in rewrites:
                # After a kill some are written already, and a drift takes those back.
                file, wanted = files[each.path], each.before if third else each.after
                if each.path not in third and found[each.path] != wanted:
                    texts[file] = bars[file](wanted) if wanted and file in bars else wanted
            if ledger.replace(seen, texts):
                return third, [] if third or not rewrites else ledger.take_notes()


def stage(lane: Lane, roots: Roots, commit: str, paths: Sequence[str]) -> None:
    """A checkout of trunk can follow a landing only if its index already has what its files do."""
    git = Git(roots.repository)
    branch = git.run("symbolic-ref", "-q", "HEAD", ok=None).text
    if paths and branch == f"refs/heads/{lane.trunk.branch}":
        same = git.run("diff-index", "--cached", "--quiet", f"{commit}^", "--", *paths, ok=None)
        if same.code == 0:
            git.run("reset", "-q", commit, "--", *paths, ok=None)


def sweep(state: Path, roots: Roots | None = None) -> list[str]:
    """Take out all that any run put in, and return notes. `roots` is searched as well."""
    with _ledger(state) as ledger:
        session = rooting.read_session(state)
        places = [each for each in (roots, session and session.roots) if each and each.app.is_dir()]
        for file in {*ledger.files(), *(file for each in places for file in _marked(each))}:
            ledger.dress(file, [])
            _aside(file).unlink(missing_ok=True)
            if marks.is_marked(_read(file) or ""):
                ledger.note(f"A marker in {file} was edited. Take the rest out yourself.")
        for each in places:
            remove(each.folder)
            outermost = session.created if session and session.roots == each else each.folder.parent
            for folder in (f for f in each.folder.parents if f.is_relative_to(outermost)):
                with suppress(OSError):  # It holds something else by now.
                    folder.rmdir()
        (state / "ledger.json").unlink(missing_ok=True)
        (state / "manifest.json").unlink(missing_ok=True)
        return ledger.take_notes()


def _marked(roots: Roots) -> list[Path]:
    """An editor may have saved its copy of a wrapped file after the last sweep."""
    found = Git(roots.app).run("grep", "-lzIE", "--untracked", PATTERN, ok=None).records
    return [roots.app / path for path in found if dialect_of(path)]


def _bars(session: Session) -> dict[Path, Change]:
    inject = partial(marks.inject, script=f"{session.helper}/main.js")
    return {
        session.roots.repository / page: partial(inject, is_jsx=dialect_of(page) is JSX)
        for page in sources.pages(session.roots)
    }


def _wrapped(live: LiveJob, text: str) -> str:
    target, copies = live.wish.target, live.preview.copies if live.preview else ()
    if not copies or not (element := locating.follow(target.element, target.source, text)):
        return text
    mark = marks.mark_of(live.job.id, 0, 0)
    return marks.wrap(text, element, mark, copies, target.dialect.syntax)


def _publish(folder: Path, files: Mapping[str, str]) -> None:
    if not folder.exists():
        (aside := folder.with_suffix(".part")).mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (aside / name).write_bytes(text.encode())
        aside.rename(folder)


class _Ledger:
    """The files that were written, each with a digest of every insertion that it was given."""

    def __init__(self, state: Path) -> None:
        self._file, self._kept = state / "ledger.json", state / "kept"
        self._given: dict[str, list[str]] = json.loads(_read(self._file) or "{}")
        self._notes = state / "notes.txt"

    def note(self, line: str) -> None:
        """For the next accept or stop to tell."""
        _write(self._notes, f"{_read(self._notes) or ''}{line}\n")

    def take_notes(self) -> list[str]:
        notes = (_read(self._notes) or "").splitlines()
        self._notes.unlink(missing_ok=True)
        return notes

    def files(self) -> list[Path]:
        return [Path(file) for file in self._given]

    def dress(self, file: Path, changes: Sequence[Change]) -> None:
        """Give a file these insertions and no others."""
        while (found := _read(file)) is not None:
            text = marks.strip(found)
            for change in () if marks.is_marked(text) else changes:
                text = change(text)
            if text == found or self.replace({file: found}, {file: text}):
                return

    def replace(self, seen: Mapping[Path, str | None], texts: Mapping[Path, str | None]) -> bool:
        """All that is slow or may fail comes first. False if a file is no longer as it was seen."""
        try:
            for file, text in texts.items():
                self._record(file, seen[file] or "", text or "")
                if file.exists() and 0 <= (age := time.time() - file.stat().st_mtime) < _BLINK:
                    time.sleep(_BLINK - age)
                _write_aside(file, text or "")
            if any(_read(file) != text for file, text in seen.items()):
                return False
            for file, text in texts.items():
                _put(file, text)
            return True
        finally:
            for aside in filter(Path.exists, map(_aside, texts)):
                aside.unlink()

    def _record(self, file: Path, found: str, text: str) -> None:
        given = {*self._given.get(str(file), ())}
        if not _digests(found) <= given:
            self._kept.mkdir(exist_ok=True)
            _write(copy := self._kept / f"{_digest(found)}-{file.name}", found)
            self.note(f"The preview in {file.name} was edited. That is kept in {copy}.")
        self._given[str(file)] = sorted(given | _digests(text))
        _write(self._file, json.dumps(self._given))


@contextmanager
def _ledger(state: Path) -> Iterator[_Ledger]:
    state.mkdir(parents=True, exist_ok=True)
    if (lock := locks.take(state / "checkout.lock", _PATIENCE)) is None:
        message = "Another process is writing a preview, and does not finish."
        raise RefusedError("job-busy", message, "Try again, or end that process.")
    with lock:
        yield _Ledger(state)


def _digests(text: str) -> set[str]:
    return {_digest(each.strip()) for each in marks.insertions(text)}


def _digest(text: str) -> str:
    return digest_of(text.encode(errors="surrogateescape"))[:12]


def _read(file: Path) -> str | None:
    return file.read_bytes().decode(errors="surrogateescape") if file.is_file() else None


def _write(file: Path, text: str) -> None:
    _write_aside(file, text)
    _aside(file).replace(file)


def _put(file: Path, text: str | None) -> None:
    if text is None:
        file.unlink(missing_ok=True)
    else:
        _aside(file).replace(file)


def _write_aside(file: Path, text: str) -> None:
    with (aside := _aside(file)).open("wb") as stream:
        stream.write(text.encode(errors="surrogateescape"))
        stream.flush()
        os.fsync(stream.fileno())
    if file.exists():
        shutil.copymode(file, aside)


def _aside(file: Path) -> Path:
    return file.with_name(f".{file.name}.{MARK}")
