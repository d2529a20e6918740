"""`landing init`: find the roots once, and write them down."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from eventstore import Frozen, Store, StoreError
from eventstore.backend import connect
from landing.admin.backups import anchored, file_url, still_running, without_loops
from landing.checks.workers import address
from landing.errors import SetupError
from landing.git.gateway import Git, require_recent_git
from landing.git.repository import Repository
from landing.git.trunk import trunk_of
from landing.lane.manifest import Manifest, read_manifest, write_manifest
from landing.model.events import LANE_STREAM, LaneInitialised
from landing.model.lane_state import lane_state
from landing.onboarding.survey import draft_policy
from landing.policy.tables import POLICY_FILE

_STORE = "events.db"


@dataclass(frozen=True)
class Options:
    """None keeps what an earlier `init` chose, or takes the default."""

    trunk: str | None = None
    home: Path | None = None
    store: str | None = None
    remote: str | None = None
    broker: str | None = None


class InitView(Frozen):
    repository: str
    trunk: str
    remote: str | None
    home: str
    policy: str
    """`drafted`, `kept` (on disk, not yet on trunk), `committed` or `missing`."""
    guesses: tuple[str, ...]
    next: str


def initialise(
    directory: Path, common: Path, options: Options, open_store: Callable[..., Store]
) -> InitView:
    require_recent_git()
    repository = Repository(Git(common))
    earlier = _earlier_manifest(common)
    if options.broker:
        address.checked(options.broker)
    remote = options.remote or (earlier.remote if earlier else None)
    if remote is not None and remote not in repository.git.run("remote").text.splitlines():
        next_step = "Add it with `git remote add`, or name one that `git remote` lists."
        raise SetupError("unknown-remote", f"There is no remote named {remote!r}.", next_step)
    named = options.trunk or (earlier.trunk if earlier else None)
    branch = named or _likely_trunk(directory, repository, remote)
    head = _first_look(repository, common, branch, remote)
    root = repository.git.run("rev-list", "--first-parent", "--max-parents=0", head, "--").text
    checkout = _main_checkout(directory, repository, common)
    home = _home(options.home, earlier, checkout or common, root)
    manifest = Manifest(
        repository=common,
        checkout=checkout,
        root=root,
        trunk=branch,
        remote=remote,
        home=home,
        store=_store(options.store, earlier, home),
        broker=options.broker or (earlier.broker if earlier else None),
    )
    if earlier and (earlier.home, earlier.store) != (home, manifest.store):
        _require_stopped(manifest, _store(None, earlier, home))
    with _made(home):
        try:
            store = open_store(manifest, create=earlier is None)
        except StoreError as error:
            raise _store_empty(common) if error.code == "store-missing" else error from None
        _claim_store(store, manifest, head, earlier)
        write_manifest(manifest)
    return _with_policy(repository, manifest, head)


def _earlier_manifest(common: Path) -> Manifest | None:
    """A copy of a repository gets a lane of its own; one that was moved keeps its lane."""
    earlier = read_manifest(common)
    copied = earlier and earlier.repository != common and read_manifest(earlier.repository)
    return None if copied else earlier


def _likely_trunk(directory: Path, repository: Repository, remote: str | None) -> str:
    git = repository.git
    current = Git(directory).run("symbolic-ref", "-q", "HEAD", ok=None).text
    if remote:  # Its default branch may have moved since the clone was made.
        asked = ("ls-remote", "--symref", "--", remote, "HEAD", "refs/heads/*")
        refs = git.at_root().run(*asked, ok=None, timeout=120).text.split()
        published = refs[1].removeprefix("refs/heads/") if refs[:1] == ["ref:"] else ""
    else:
        refs = git.run("for-each-ref", "--format=%(refname)", "refs/heads").text.split()
        published = git.run("symbolic-ref", "-q", "refs/remotes/origin/HEAD", ok=None).text
    names = [published.removeprefix("refs/remotes/origin/"), "main", "master", "trunk"]
    existing = [name for name in names if f"refs/heads/{name}" in refs]
    current = current.removeprefix("refs/heads/")
    return current if current in existing else next(iter(existing), current or "main")


def _first_look(repository: Repository, common: Path, branch: str, remote: str | None) -> str:
    git = repository.git
    if git.run("rev-parse", "--is-shallow-repository").text == "true":
        raise SetupError(
            "shallow-clone",
            "This is a shallow clone, and merging needs the whole history.",
            "Run `git fetch --unshallow`, then `landing init` again.",
        )
    if remote is None and not git.run("for-each-ref", "--count=1", "refs/heads").text:
        next_step = "Make a first commit, then run `landing init` again."
        raise SetupError("no-commits", "This repository has no commits yet.", next_step)
    well_formed = git.run("check-ref-format", f"refs/heads/{branch}", ok=None).code == 0
    if not well_formed or not (remote or repository.commit_of(f"refs/heads/{branch}")):
        next_step = "Name the branch that changes land on: `landing init --trunk BRANCH`."
        raise SetupError("unknown-trunk", f"There is no branch {branch!r}.", next_step)
    return trunk_of(repository, common, branch, remote).fetch()


def _main_checkout(directory: Path, repository: Repository, common: Path) -> Path | None:
    here = Git(directory).run("rev-parse", "--absolute-git-dir", "--show-toplevel", ok=None)
    if here.code == 0 and here.text.startswith(f"{common}\n"):
        return Path(here.text.removeprefix(f"{common}\n"))
    first, second, *_ = repository.git.run("worktree", "list", "--porcelain", "-z").records
    return None if second == "bare" else Path(first.removeprefix("worktree "))


def _home(asked: Path | None, earlier: Manifest | None, folder: Path, root: str) -> Path:
    digest = hashlib.sha256(bytes(folder) + root.encode()).hexdigest()[:10]
    default = platformdirs.user_state_path("landing-lane") / f"{folder.name[:40]}-{digest}"
    home = Path(os.path.expanduser(asked or (earlier.home if earlier else default))).resolve()
    if home.is_relative_to(folder):
        raise SetupError(
            "home-in-checkout",
            f"The lane's home, {home}, would lie inside the repository.",
            "Choose a folder outside it: `landing init --home DIR`.",
        )
    if earlier and home != earlier.home and earlier.home.exists():
        raise SetupError(
            "already-initialised",
            f"This repository already has a lane, whose home is {earlier.home}.",
            "To move it, stop the lane, move that folder, and give its new place to --home.",
        )
    if earlier and not home.exists():
        raise SetupError(
            "home-missing",
            f"The lane's home, {home}, is gone, and its history with it.",
            f"Put it back, or name its new place with --home. To start afresh, "
            f"delete {earlier.repository / 'landing.json'}.",
        )
    return home


@contextmanager
def _made(home: Path) -> Iterator[None]:
    """The folders that had to be made are taken away again if `init` fails."""
    new = [folder for folder in (home, *home.parents) if not folder.exists()]
    try:
        home.mkdir(parents=True, exist_ok=True, mode=0o700)
        yield
    except BaseException:
        if new:
            shutil.rmtree(home, ignore_errors=True)
        for parent in new[1:]:
            with suppress(OSError):
                parent.rmdir()
        raise


def _require_stopped(manifest: Manifest, store_so_far: str) -> None:
    is_led = False  # A store that is out of reach can still be replaced by a backup.
    with suppress(StoreError), closing(connect(store_so_far, create=False)) as backend:
        is_led = backend.has_leader()
    with without_loops(manifest, is_led, still_running):
        pass


def _store(asked: str | None, earlier: Manifest | None, home: Path) -> str:
    if asked:
        return anchored(asked)
    if earlier is None or earlier.store == file_url(earlier.home / _STORE):
        return file_url(home / _STORE)
    return earlier.store


def _claim_store(store: Store, manifest: Manifest, head: str, earlier: Manifest | None) -> None:
    with closing(store), store.write() as writer:
        known = lane_state(writer).initialised
        if known is None and earlier is not None:
            raise _store_empty(manifest.repository)
        ours_already = earlier is not None and earlier.store == manifest.store
        if known is not None and known.root != manifest.root and not ours_already:
            raise SetupError(
                "store-in-use",
                "That store holds the lane of another repository.",
                "Give this one a --home or --store of its own.",
            )
        if known is None or known.branch != manifest.trunk:
            first = LaneInitialised(branch=manifest.trunk, trunk=head, root=manifest.root)
            writer.append(LANE_STREAM, [first])


def _store_empty(common: Path) -> SetupError:
    return SetupError(
        "store-empty",
        "This repository already has a lane, and that store does not hold its log.",
        "Move the log with `landing move-store URL`, or give a copy of a backup to --store. "
        f"To start afresh, delete {common / 'landing.json'}.",
    )


def _with_policy(repository: Repository, manifest: Manifest, head: str) -> InitView:
    file, guesses = manifest.folder / POLICY_FILE, tuple[str, ...]()
    push = ", and push it" if manifest.remote else ""
    next_step = (
        f"Read {POLICY_FILE}, and run `landing doctor --deploy --write`, which starts the agent "
        f"once. For a plain merge queue, just commit it on {manifest.trunk}{push}."
    )
    if repository.read(head, POLICY_FILE) is not None:
        policy, next_step = "committed", "Run `landing doctor`, and then `landing up`."
    elif manifest.checkout is None:
        policy, next_step = "missing", f"Commit a {POLICY_FILE} on {manifest.trunk}, from a clone."
    elif file.is_symlink() or file.exists():
        policy = "kept"
    else:
        text, guesses = draft_policy(manifest, head)
        file.write_text(text, encoding="utf-8")
        policy = "drafted"
    return InitView(
        repository=str(manifest.folder),
        trunk=manifest.trunk,
        remote=manifest.remote,
        home=str(manifest.home),
        policy=policy,
        guesses=guesses,
        next=next_step,
    )
