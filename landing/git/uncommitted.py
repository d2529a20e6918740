"""A commit of a checkout's uncommitted work, made without a trace in its index or its branches."""

import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from landing.git.gateway import Git
from landing.git.repository import Repository

# The date is fixed, so that the same work gives the same commit, and is after any parent's.
_IDENTITY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "Landing Lane"), ("EMAIL", ""), ("DATE", "@4000000000 +0000"))
}


def commit_all(git: Git) -> str:
    """The commit that `git add --all` and `git commit` would make."""
    index = git.run("rev-parse", "--path-format=absolute", "--git-path", "index").text
    heads = filter(None, map(Repository(git).commit_of, ("HEAD", "MERGE_HEAD")))
    parents = [word for head in heads for word in ("-p", head)]
    with tempfile.TemporaryDirectory(prefix="landing-") as folder:
        copy = Path(folder, "index")
        with suppress(FileNotFoundError):
            shutil.copy2(index, copy)
        aside = Git(git.directory, {"GIT_INDEX_FILE": str(copy), **_IDENTITY})
        aside.with_settings("core.splitIndex=false").run("add", "--all")
        tree = aside.run("write-tree").text
        return aside.run("commit-tree", tree, *parents, "-m", "Uncommitted work").text
