"""What every browser is shown. It comes from the store alone, so a reload loses nothing."""

from landing.authoring.live import sources
from landing.authoring.live.jobs import LiveJob, offer_of
from landing.authoring.live.rules import locating, marks
from landing.authoring.live.rules.protocol import Anchor, Doing, Offer, Open, Revision
from landing.authoring.live.rules.variants import values_of
from landing.lane.authoring import as_it_stands
from landing.lane.context import Lane


def view_of(lane: Lane, live: LiveJob) -> Open:
    job, target = as_it_stands(lane, live.job), live.wish.target
    source = sources.read(live.wish.roots, target.path) or ""
    anchor = None
    if element := locating.follow(target.element, target.source, source):
        at, found = locating.position(source, element.start), target.model_dump()
        anchor = Anchor(**found, tag=element.tag, file=target.path, at=at)
    doing: Doing
    if job.reason == "answer":
        doing, message = "author", "Waiting for your agent, which can run `landing live wait`."
    elif job.state == "working" and not job.next:
        doing, message = "author", "Accepting…" if live.is_accepting else "Waiting for the author…"
    elif job.reason != "choice":
        doing, message = "stuck", f"{job.message} {job.next}"
    elif anchor is None:
        doing, message = "stuck", "You have edited this element. Undo that, or discard."
    else:
        doing, message = "choice", job.message
    is_setback = doing == "choice" and message != offer_of(live.wish, live.comparison)
    return Open(
        job=job.id,
        place=target.where,
        doing=doing,
        message=message,
        setback=message if is_setback else None,
        revision=_revision(live, anchor),
    )


def _revision(live: LiveJob, anchor: Anchor | None) -> Revision | None:
    comparison, preview = live.comparison, live.preview
    if not preview or not comparison.published:
        return None
    job, number = live.job.id, comparison.published.revision
    offers = (
        Offer(
            **vars(state.but(values=values_of(variant.params, state.values))),
            label=variant.label,
            mark=marks.mark_of(job, number, at),
            params=variant.params,
        )
        for at, (variant, state) in enumerate(
            zip(preview.variants, comparison.variants, strict=True), 1
        )
    )
    return Revision(
        number=number,
        folder=f"{live.wish.roots.previews}/{preview.name}",
        mode=preview.mode,
        dialect=live.wish.target.dialect.name,
        anchor=anchor,
        original=marks.mark_of(job, number, 0),
        shown=comparison.shown,
        variants=tuple(offers),
    )
