"""Working out an accept: splice, merge, bake, format, gate. Nothing here writes in the checkout."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from deploy.model.text import listed
from landing.authoring.jobs.tree import Tree
from landing.authoring.live import sources, tools
from landing.authoring.live.rules import locating, marks, sheets, splicing
from landing.authoring.live.rules.records import Acceptance, Wish
from landing.authoring.live.rules.sheets import Sheet
from landing.authoring.live.rules.variants import Variant, with_literals
from landing.authoring.rules.comparison import Value
from landing.authoring.rules.drift import Rewrite
from landing.errors import RefusedError
from landing.git.merger import Conflict
from landing.lane.context import Lane


def plan(wish: Wish, number: int, variant: Variant, values: Mapping[str, Value]) -> Acceptance:
    """Against the files as they are now, so that what the user has edited meanwhile stays."""
    roots, target = wish.roots, wish.target
    sources.require_written_by_hand(roots, target.path)
    source = sources.read(roots, target.path) or ""
    if (element := locating.follow(target.element, target.source, source)) is None:
        return Acceptance(variant=number, drift=f"The element at {target.where}")
    markup, css = (with_literals(t, variant.params, values) for t in (variant.markup, variant.css))
    files = {target.path: splicing.spliced(source, element, markup)}
    edited = [target.path] * (source != target.source)
    if css.strip():
        files, own, _ = sources.sheets_for(roots, target, files[target.path])
        own.sort(key=lambda sheet: sheet.path != wish.sheets[0].path)
        given = {"variant": variant.but(css=css), "values": values}
        calls = [("css.merge", {"sheets": each, **given}) for each in (own, wish.sheets)]
        merged, as_asked = tools.call(roots.app, calls)
        if "error" in merged:
            raise _dirty(number, [f"its CSS cannot be merged: {merged['error']}"])
        if rules := {*merged["replaced"]} - {*as_asked.get("replaced", ())}:
            named = sorted(f"`{rule.partition('{')[0].strip()}`" for rule in rules)
            return Acceptance(variant=number, drift=f"The rule {listed(named)}")
        edited += _edited(wish.sheets, own)
        if merged["texts"] == [sheet.text for sheet in own]:  # It needs no new sheet either.
            files = {target.path: splicing.spliced(source, element, markup)}
        else:
            files = sheets.with_texts(files, own, merged["texts"])
    if target.dialect.prunes:
        calls = [(f"{target.dialect.name}.prune", {"before": source, "after": files[target.path]})]
        files[target.path] = tools.call(roots.app, calls)[0].get("source", files[target.path])

    rewrites, notes = [], []
    for path, text in files.items():
        if text != (before := sources.read(roots, path)):
            after, note = tools.formatted(roots, path, text)
            rewrites.append(Rewrite(path=path, before=before, after=after))
            notes += [note] if note else []
    if findings := list(_findings(wish, source, rewrites)):
        raise _dirty(number, findings)
    if edited:
        notes.append(f"You edited {listed(sorted({*edited}))} meanwhile, and your edit is kept.")
    return Acceptance(variant=number, rewrites=tuple(rewrites), notes=tuple(notes))


def commit_of(lane: Lane, rewrites: Sequence[Rewrite], title: str, pins: str) -> str:
    """Trunk with this change alone, whatever else is uncommitted in its files."""
    trunk = Tree(lane, lane.trunk_with_policy()[0], pins)
    stored = trunk.read(each.path for each in rewrites)

    def as_stored(path: str, text: str | None) -> str | None:
        """Git may convert line ends on the way to a checkout."""
        return text and (text if "\r" in stored.get(path, text) else text.replace("\r\n", "\n"))

    before = trunk.edited({r.path: as_stored(r.path, r.before) for r in rewrites}, "Before")
    after = before.edited({r.path: as_stored(r.path, r.after) for r in rewrites}, "After")
    tree = lane.merger.apply(trunk.commit, before.commit, after.commit)
    if isinstance(tree, Conflict):
        raise RefusedError(
            "not-on-trunk",
            f"The variant builds on work in {listed(tree.paths)} that trunk does not have.",
            "Accept it without submitting. Then commit, and run `landing submit`.",
        )
    commit = lane.merger.commit(tree, f"{title}\n", trunk.commit)
    lane.repository.pin(pins, commit)
    return commit


def _edited(then: Sequence[Sheet], now: Sequence[Sheet]) -> list[str]:
    known = {(sheet.path, sheet.text) for sheet in then}
    return [sheet.path for sheet in now if (sheet.path, sheet.text) not in known]


def _findings(wish: Wish, source: str, rewrites: Sequence[Rewrite]) -> Iterator[str]:
    """The gate. It judges the text that would be written, and objects only to what is new."""
    path, dialect = wish.target.path, wish.target.dialect

    def styles(of: str, text: str) -> list[Sheet]:
        return sheets.blocks(of, text, dialect) if of == path else [sheets.whole(of, text)]

    versions = [(each.path, text) for each in rewrites for text in (each.before or "", each.after)]
    calls = [("css.selectors", {"sheets": styles(*version)}) for version in versions]
    accepted = next((each.after for each in rewrites if each.path == path), source)
    both = [(dialect, source), (dialect, accepted)]
    (was, now), results = tools.outlines(wish.roots.app, both, calls)
    if now.error not in (None, was.error):
        yield f"{path} does not parse: {now.error}"
    for rewrite, old, new in zip(rewrites, results[::2], results[1::2], strict=True):
        found = marks.leftovers(rewrite.before or "", rewrite.after)
        found += [f"its CSS does not parse: {new['error']}"] if "error" in new else []
        had = Counter(old.get("selectors", ()))
        for selector, count in Counter(new.get("selectors", ())).items():
            found += [f"`{selector}` is there twice"] * (count > max(1, had[selector]))
        yield from (f"in {rewrite.path}, {finding}" for finding in found)


def _dirty(number: int, findings: Sequence[str]) -> RefusedError:
    message = f"Variant {number} is refused, and nothing is written: {'; '.join(findings[:10])}."
    return RefusedError("dirty-result", message, "Ask for a corrected variant, or accept another.")
