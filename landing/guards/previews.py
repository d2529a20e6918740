"""A preview of `landing live` that a commit has swept up."""

from landing.git.repository import Repository
from landing.guards.rules.previews import PATTERN
from landing.lane.merges import Merge


def added(repository: Repository, merge: Merge) -> list[str]:
    """The files that a merge leaves with such a mark, and that had none."""
    asked = ("--name-only", "-z", "--no-renames", "--no-textconv", f"-G{PATTERN}")
    touched = repository.git.run("diff-tree", "-r", *asked, merge.base, merge.commit).records

    def marked(commit: str) -> set[str]:
        asked = ("grep", "-lzE", PATTERN, commit, "--", *touched)
        found = repository.git.run(*asked, ok=(0, 1)).records
        return {each.removeprefix(f"{commit}:") for each in found}

    return sorted(marked(merge.commit) - marked(merge.base)) if touched else []
