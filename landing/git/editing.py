"""Making a tree from another and some new contents, without a checkout."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from affected_tests.git import bounded, sha256, streams
from landing.git.gateway import Git

# These shape the checkout's index, and must not shape ours.
_OFF = "core.splitIndex core.sparseCheckout index.sparse core.ignoreCase core.fsmonitor"
_PLAIN_INDEX = [f"{setting}=false" for setting in _OFF.split()]


def modes_in(git: Git, commit: str) -> dict[str, str]:
    """Git's mode for every file and folder of a commit."""
    records = git.run("ls-tree", "-r", "-t", "-z", "--full-tree", commit).records
    return {record.partition("\t")[2]: record.partition(" ")[0] for record in records}


def read_files(git: Git, commit: str, paths: Iterable[str]) -> dict[str, bytes]:
    """The bytes of those paths that are ordinary files in a commit, as `bounded` gives them."""
    return {path: bounded(chunks) for path, chunks in _files(git, commit, paths)}


def digests(git: Git, commit: str, paths: Iterable[str]) -> dict[str, str]:
    """The SHA-256 of each such file, whatever its size."""
    return {path: sha256(chunks) for path, chunks in _files(git, commit, paths)}


def _files(git: Git, commit: str, paths: Iterable[str]) -> Iterator[tuple[str, Iterator[bytes]]]:
    records = git.run("ls-tree", "-r", "-z", "--full-tree", commit).records
    ids = {r.partition("\t")[2]: r.split(maxsplit=3)[2] for r in records if r.startswith("100")}
    files = [path for path in paths if path in ids]
    return zip(files, streams(git.directory, [ids[path] for path in files]), strict=True)


def edited_tree(
    repository: Path, base: str, contents: Mapping[str, bytes | None], modes: Mapping[str, str]
) -> str:
    """The tree of `base` with these bytes, unfiltered, at these paths. None deletes."""
    written = {path: content for path, content in contents.items() if content is not None}
    with tempfile.TemporaryDirectory(prefix="landing-edit-") as folder:
        git = Git(repository, {"GIT_INDEX_FILE": f"{folder}/index"}, _PLAIN_INDEX)
        files = [Path(folder, str(number)) for number in range(len(written))]
        for file, content in zip(files, written.values(), strict=True):
            file.write_bytes(content)
        blobs = git.run("hash-object", "-w", "--no-filters", "--", *map(str, files)).text.split()
        orders = [f"0 {'0' * len(base)}\t{path}\0" for path in contents.keys() - written.keys()]
        orders += [f"{modes[p]} {blob}\t{p}\0" for p, blob in zip(written, blobs, strict=True)]
        git.run("read-tree", base)
        git.run("update-index", "-z", "--index-info", stdin=os.fsencode("".join(orders)))
        return git.run("write-tree").text
