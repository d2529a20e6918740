"""A first policy for a repository."""

from landing.adapters.manifest import Manifest

_PLAIN = """\
[paths]
docs = ["docs/**", "*.md"]
inert = ["tests/**"]

[[check]]
name = "tests"
runner = "pytest"
"""


def draft_policy(manifest: Manifest, commit: str) -> tuple[str, tuple[str, ...]]:
    """The text of a policy for the commit, and a sentence for each thing that was guessed."""
    return _PLAIN, ("Tests run with pytest.",)
