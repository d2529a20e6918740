import textwrap
from collections import defaultdict

import pytest

from landing.git.editing import edited_tree
from landing.git.gateway import Git
from landing.git.repository import Repository
from landing.guards.gate import weakened
from landing.lane.merges import Merge
from landing.policy.tables import parse_policy


@pytest.fixture(scope="session")
def findings(tmp_path_factory):
    """What the rule says of a change. An edit is a file's text, None, or a pair to replace."""
    folder = tmp_path_factory.mktemp("weakened")
    repository = Repository(Git(folder))
    repository.git.run("init", "-q", "--bare", "--template=")
    empty, trees = repository.git.run("mktree").text, {}

    def tree_of(files):
        key = tuple(files.items())
        if key not in trees:
            contents = {
                path: text if isinstance(text, bytes) else textwrap.dedent(text).encode()
                for path, text in files.items()
                if text is not None
            }
            trees[key] = edited_tree(folder, empty, contents, defaultdict(lambda: "100644"))
        return trees[key]

    def find(files, edits, policy=""):
        after = dict(files)
        for path, edit in edits.items():
            if isinstance(edit, tuple):
                assert edit[0] in files[path]
                edit = files[path].replace(*edit)
            after[path] = edit
        old, new = tree_of(files), tree_of(after)
        merge = Merge(old, new, new, tuple(repository.changes(old, new)))
        return [str(each) for each in weakened(repository, parse_policy(policy.encode()), merge)]

    return find
