"""Making the commit for an agent that has no checkout."""

from landing.git.editing import digests, edited_tree, modes_in, read_files
from landing.git.repository import Revision
from landing.lane.context import Lane
from landing.lane.lookup import show
from landing.model.events import Submitted
from landing.model.landing import Landing
from landing.model.lifecycle import LANDINGS
from landing.model.views import LandingView
from landing.submit.commands import enqueue
from landing.submit.rules import proposals
from landing.submit.rules.proposals import PLAIN_FILE, Proposal, parse_proposal


def propose(
    lane: Lane,
    content: bytes,
    *,
    agent: str | None = None,
    after: int | None = None,
    priority: int = 0,
) -> LandingView:
    """Queue a proposal, given as JSON. The same one again gives the same landing."""
    proposal = parse_proposal(content)
    trunk = lane.trunk.fetch()
    lane.policy_at(trunk)
    earlier, name = _history(lane, proposal)
    if earlier is not None and not _since_undone(lane, trunk, earlier, proposal):
        return show(lane, earlier.id)
    submitted = Submitted(
        commit=commit_proposal(lane, proposal, trunk, lane.trunk.branch),
        trunk=trunk,
        title=proposal.title,
        agent=agent,
        after=after,
        priority=priority,
        proposal=name,
    )
    return enqueue(lane, submitted)


def as_revision(lane: Lane, content: bytes) -> Revision:
    """The commit that `propose` would queue now, to plan or check."""
    proposal = parse_proposal(content)
    commit = commit_proposal(lane, proposal, lane.trunk.fetch(), lane.trunk.branch)
    return Revision(commit, None, proposal.title)


def commit_proposal(lane: Lane, proposal: Proposal, base: str, base_name: str) -> str:
    """Commit a proposal on top of `base`, all of it or none."""
    modes = modes_in(lane.repository.git, base)
    proposals.require_room(proposal, modes)
    if stale := _stale_files(lane, proposal, base):
        raise proposals.stale(stale, base_name)
    kept = {f.path: modes[f.path] if f.before_digest else PLAIN_FILE for f in proposal.files}
    contents = proposal.contents(read_files(lane.repository.git, base, proposal.edited))
    tree = edited_tree(lane.manifest.repository, base, contents, kept)
    return lane.merger.commit(tree, f"{proposal.title}\n", base)


def _stale_files(lane: Lane, proposal: Proposal, base: str) -> dict[str, str | None]:
    found = digests(lane.repository.git, base, (file.path for file in proposal.files))
    return proposals.stale_files(proposal, found)


def _history(lane: Lane, proposal: Proposal) -> tuple[Landing | None, str]:
    """The latest landing that stands for a proposal, and the name that one more would have."""
    digest = proposal.digest
    latest, name = None, digest
    with lane.store.read() as reader:
        while standing := [
            each for each in reader.find(LANDINGS, f"proposal:{name}") if each.state != "cancelled"
        ]:
            latest, name = standing[-1], f"{digest}-after-{standing[-1].id}"
    return latest, name


def _since_undone(lane: Lane, trunk: str, earlier: Landing, proposal: Proposal) -> bool:
    """It landed, and later work put its files back: to answer `running` would be false.

    A rolled-back one does not count, or an agent that repeats itself at each boot would loop.
    """
    if not earlier.on_trunk or earlier.merged is None:
        return False
    landed = lane.repository.contains(trunk, earlier.merged)
    return landed and not _stale_files(lane, proposal, trunk)
