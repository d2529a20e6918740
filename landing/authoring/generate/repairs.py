"""Building the app and opening its pages, and repairing what fails."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from affected_tests.paths import within
from deploy.model.text import listed
from landing.authoring.generate.builder import SCREENSHOTS, Builder, Built, Pinned
from landing.authoring.generate.context import Generation
from landing.authoring.generate.rules import faults as rules
from landing.authoring.generate.rules.answers import Code
from landing.authoring.generate.rules.faults import Fault, Visit
from landing.authoring.generate.rules.npm import MANIFESTS
from landing.authoring.generate.rules.sources import Sources
from landing.authoring.jobs.tree import Tree
from landing.authoring.rules.record import JobStoppedError
from landing.authoring.rules.requests import Ask

MOST_REPAIRS = 5


@dataclass(frozen=True)
class _Verdict:
    tree: Tree
    """With the packages that its code imports."""
    faults: Sequence[Fault]
    visits: Sequence[Visit] = ()

    @property
    def codes(self) -> str:
        return ", ".join(dict.fromkeys(fault.code for fault in self.faults))


def build_and_repair(job: Generation, tree: Tree, starter: Tree) -> Tree:
    journal = job.journal
    for repairs in range(MOST_REPAIRS + 1):
        verdict = _judge(job, tree, starter, repairs + 1)
        if not verdict.faults or repairs == MOST_REPAIRS:
            break
        tree = _repair(job, verdict, repairs + 1)
    outcome = f"fails: {verdict.codes}" if verdict.faults else "passes"
    journal.note("Builds", f"Round {repairs + 1} {outcome}.", rules.output_of(verdict.faults))
    _note_packages(job, verdict.tree, starter)
    _note_screenshots(job, verdict)
    if verdict.faults:
        message = f"After {MOST_REPAIRS} repairs the app still fails: {verdict.codes}."
        how = "The report has the output. Mend the branch and submit it, or start again."
        raise JobStoppedError("failed", "out-of-repairs", message, how)
    return verdict.tree


def _judge(job: Generation, tree: Tree, starter: Tree, number: int) -> _Verdict:
    """The cheapest question comes first."""
    journal, app, site, builder = job.journal, job.app, job.site, Builder(job.journal, job.app)
    written = (p for p in tree.modes if p in app.frame or p not in starter.modes)
    sources = Sources(app, tree.read(p for p in written if not within(p, app.path("public"))))
    if faults := rules.of_source(sources):
        return _Verdict(tree, faults)

    importers = sources.packages()
    manifests = starter.read(map(app.path, MANIFESTS))
    pinned = Pinned(manifests=manifests)
    if wanted := sorted(importers.keys() - _packages(job, starter).keys()):
        pinned = journal.step(f"pin {wanted}", Pinned, partial(builder.pin, starter, wanted))
    if pinned.manifests != tree.read(manifests):
        tree = job.write(tree, pinned.manifests, f"Pin the packages that round {number} imports")
    if pinned.refused:
        return _Verdict(tree, [rules.of_package(*it, importers) for it in pinned.refused.items()])

    def build() -> Built:
        journal.progress(f"Round {number}: building.")
        return builder.build(tree, site.routes)

    built = journal.step(f"build {tree.commit}", Built, build)
    if built.failure is not None:
        return _Verdict(tree, [rules.of_build(sources, built.failure)])
    faults = rules.of_exports(sources, site.routes)
    if built.visits and not faults:
        faults = rules.of_visits(sources, built.visits, site.pages, site.facts, _paths(job, tree))
    return _Verdict(tree, faults, built.visits)


def _repair(job: Generation, verdict: _Verdict, number: int) -> Tree:
    tree, output = verdict.tree, rules.output_of(verdict.faults)
    paths = sorted({path for fault in verdict.faults for path in fault.paths})
    named = listed([f"`{path}`" for path in paths], 8)
    job.journal.note(
        "Builds", f"Round {number} fails: {verdict.codes}. To repair: {named}.", output
    )
    files = tree.files(paths)
    given = {
        "output": output,
        "files": files,
        "round": number,
        "paths": _paths(job, tree),
        "brief": job.site.brief,
        "facts": job.site.facts,
        "tokens": job.site.design.tokens,
        "stack": job.app.described,
    }
    ask = Ask(f"repair {number}", "generate.repair", given, Code, job.check(tree, files))
    return job.apply(tree, [job.asker.ask(ask)], f"Repair round {number}")


def _paths(job: Generation, tree: Tree) -> list[str]:
    return [p for p, mode in tree.modes.items() if within(p, job.app.folder) and mode != "040000"]


def _packages(job: Generation, tree: Tree) -> Mapping[str, str]:
    [text] = tree.read([job.app.path("package.json")]).values()
    manifest = json.loads(text)
    return {**manifest["dependencies"], **manifest["devDependencies"]}


def _note_packages(job: Generation, tree: Tree, starter: Tree) -> None:
    before = _packages(job, starter)
    for name, version in _packages(job, tree).items():
        if name not in before:
            job.journal.note("Packages", f"`{name}` {version} is installed, without its scripts.")


def _note_screenshots(job: Generation, verdict: _Verdict) -> None:
    if not verdict.visits:
        why = "The app does not build." if verdict.faults else "No browser was at hand."
        line = f"Nothing was rendered, so the pages and their facts are unchecked. {why}"
        job.journal.note("Screenshots", line)
    elif not verdict.faults:
        facts = len(job.site.facts)
        line = f"Each route renders on a phone and a desktop. Facts shown: {facts} of {facts}."
        job.journal.note("Screenshots", line)
    for route in job.site.routes:
        shots = [it for it in verdict.visits if it.route == route and it.screenshot]
        if images := " ".join(f"![{it.device}]({SCREENSHOTS}/{it.screenshot})" for it in shots):
            job.journal.note("Screenshots", f"`{route}` {images}")
