"""A live job: ask, publish and wait for a choice, until a variant is accepted."""

from collections.abc import Sequence
from functools import partial

from deploy.model.text import listed
from landing.authoring.jobs import texts
from landing.authoring.jobs.asking import Asker
from landing.authoring.jobs.journal import Journal
from landing.authoring.live import checkout, publishing
from landing.authoring.live.jobs import offer_of
from landing.authoring.live.roots import context_of, running
from landing.authoring.live.rules.records import Acceptance, Preview, Wish
from landing.authoring.live.rules.variants import Variant, Variants, check, needs_repair
from landing.authoring.rules.drift import drift
from landing.authoring.rules.record import JobStoppedError
from landing.authoring.rules.requests import Ask
from landing.model.authoring import ChoiceMade, JobStopped, VariantsPublished


def live(journal: Journal, asker: Asker) -> None:
    wish, comparison = journal.input(Wish), journal.record.comparison
    journal.stage("variants")
    while True:
        if needs_repair(comparison):
            journal.append(ChoiceMade(action="repair"))
        if comparison.published and not comparison.due:
            raise _choice(journal, wish)
        if comparison.due and comparison.due.action == "accept":
            _accept(journal, wish, Acceptance.model_validate(journal.unpack(comparison.due.detail)))
            return
        published = comparison.published
        last = (
            Preview.model_validate(journal.unpack(published.preview)).variants if published else ()
        )
        is_same = comparison.due and comparison.due.action in ("retry", "wrap")
        _publish(journal, wish, last if is_same else _ask(journal, asker, wish, last), last)


def _ask(journal: Journal, asker: Asker, wish: Wish, last: Sequence[Variant]) -> Sequence[Variant]:
    comparison, due = journal.record.comparison, journal.record.comparison.due
    refinements = (choice for choice in comparison.choices if choice.action == "refine")
    *earlier, instruction = [wish.instruction, *(journal.unpack(c.detail) for c in refinements)]
    states = list(enumerate(comparison.variants, 1))
    previous = {
        "instructions": earlier,
        "variants": last,
        "shown": comparison.shown if due and due.action == "refine" else None,
        "values": dict(states)[comparison.shown].values if last and comparison.shown else {},
    }
    given = {
        "instruction": instruction,
        "count": wish.count,
        "framework": wish.roots.framework,
        "file": wish.target.path,
        "markup": wish.target.markup,
        "css": wish.css,
        "sharedCss": wish.shared_css,
        "utilities": wish.has_utilities,
        "context": context_of(wish.roots),
        "errors": [f"Variant {number}: {each.error}" for number, each in states if each.error],
        "previous": previous if last else None,
    }
    key, fits = (
        f"variants {len(comparison.choices) + 1}",
        partial(check, original=wish.target.markup),
    )
    try:
        return asker.ask(Ask(key, "live.variants", given, Variants, fits)).variants
    except JobStoppedError as stop:
        if last and stop.event.state == "failed":  # What is there to compare stays.
            raise _choice(journal, wish, stop.event.message) from None
        raise


def _publish(
    journal: Journal, wish: Wish, variants: Sequence[Variant], last: Sequence[Variant]
) -> None:
    comparison = journal.record.comparison
    revision = comparison.published.revision + 1 if comparison.published else 1
    must_wrap = any(choice.action == "wrap" for choice in comparison.choices)
    preview, errors = publishing.preview_of(wish, variants, journal.job.id, revision, must_wrap)
    pairs = enumerate(zip(last, variants, strict=False), 1)
    unchanged = tuple(number for number, (old, new) in pairs if old == new)
    with journal.writing() as writer:
        packed = texts.pack(writer, preview)
        published = VariantsPublished(revision=revision, preview=packed, errors=tuple(errors))
        journal.add(writer, published.but(unchanged=unchanged))
    checkout.arrange(journal.lane)
    labels = "\n".join(f"{n}. {v.label} {errors[n - 1] or ''}" for n, v in enumerate(variants, 1))
    journal.note("Revisions", f"Revision {revision} is published ({preview.mode}).", labels)


def _choice(journal: Journal, wish: Wish, said: str = "") -> JobStoppedError:
    job, message = journal.job.id, said or offer_of(wish, journal.record.comparison)
    look = "Compare them in the page" if running(wish.roots.state) else "`landing live` shows them"
    how = f"{look}. Then run `landing live accept {job} VARIANT`, or `landing live discard {job}`."
    return JobStoppedError("waiting", "choice", message, how)


def _accept(journal: Journal, wish: Wish, accepted: Acceptance) -> None:
    job, paths = journal.job.id, [each.path for each in accepted.rewrites]
    try:
        third, notes = checkout.write(wish.roots, accepted.rewrites)
    except OSError as error:
        why = f"Variant {accepted.variant} could not be written: {error.strerror}."
        raise _choice(journal, wish, why) from error
    if accepted.drift or third:
        how = f"Undo the edit and accept again, or run `landing live discard {job}` and ask anew."
        raise drift(accepted.drift or listed(third), how)
    said = f"Variant {accepted.variant} is in {listed(paths) or 'the source already'}."
    said = " ".join([said, *accepted.notes, *notes])
    journal.note("Accepted", f"Variant {accepted.variant}.", said)
    if accepted.commit:
        checkout.stage(journal.lane, wish.roots, accepted.commit, paths)
        journal.submit(accepted.commit, said)
    else:
        how = "Run `landing live stop` before you commit."
        journal.append(JobStopped(state="done", message=said, next=how))
    checkout.arrange(journal.lane)
