"""What is wrong with an app, by its source, its build or a browser, and which files that names."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from urllib.parse import unquote

from affected_tests.paths import relative, suffix_of
from deploy.model.text import clipped
from eventstore import Frozen
from landing.authoring.generate.rules.answers import Page, plain_route
from landing.authoring.generate.rules.facts import allotted, is_shown, planned_for
from landing.authoring.generate.rules.npm import UNFIT
from landing.authoring.generate.rules.sources import Sources

_LONGEST_OUTPUT = 16_000
_DEFAULT_EXPORT = re.compile(r"\bexport\s+default\b|\bexport\s*\{[^}]*\bdefault\b")


class Fault(Frozen):
    code: str
    text: str
    paths: tuple[str, ...]
    """The files that it implicates."""


class Visit(Frozen):
    """What the browser found at one route and one width."""

    route: str
    device: str
    errors: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    """What it asked the app for in vain."""
    outside: tuple[str, ...] = ()
    """What it asked other hosts for. It was not let through."""
    links: tuple[str, ...] = ()
    is_blank: bool = False
    overflow: str | None = None
    text: str = ""
    screenshot: str | None = None


def of_source(sources: Sources) -> list[Fault]:
    return [
        Fault(code="forbidden-import", text=f"{module} may not be imported. {why}", paths=paths)
        for module, why in sources.app.stack.forbidden.items()
        if (paths := tuple(sources.importers(module)))
    ]


def of_package(name: str, code: str, importers: Mapping[str, Sequence[str]]) -> Fault:
    """`code` is npm's."""
    text = (
        f"The package {name} cannot be installed: {UNFIT[code]} ({code}). "
        "Correct its name, or do without it."
    )
    return Fault(code="unknown-package", text=text, paths=tuple(importers[name]))


def of_exports(sources: Sources, routes: Collection[str]) -> list[Fault]:
    """A stack that loads its pages lazily builds without them."""
    return [
        Fault(code="no-default-export", text=f"{path} has no default export.", paths=(path,))
        for path in map(sources.app.page, routes)
        if not _DEFAULT_EXPORT.search(sources.texts.get(path, ""))
    ]


def of_build(sources: Sources, output: str) -> Fault:
    """If the output names no file and no route, it may be any of them."""
    app, output = sources.app, clipped(output.strip(), _LONGEST_OUTPUT)
    starts = "|".join(map(re.escape, ("./", "@/", "[project]/", f"{app.folder}/")))

    def is_named(path: str) -> bool:
        """In full, or as a module, which has no suffix and is in quotes."""
        name, suffix = relative(path, app.folder), suffix_of(path)
        stem, end = re.escape(name.removesuffix(suffix)), re.escape(suffix)
        return bool(re.search(rf"""(?<![\w./-])(?:{starts})?{stem}(?:{end}\b|["'])""", output))

    routes = re.findall(app.stack.failed_route, output) if app.stack.failed_route else ()
    named = list(filter(is_named, sources.texts)) or sources.reached_from(map(app.page, routes))
    return Fault(code="build-failed", text=output, paths=tuple(named or sources.texts))


def of_visits(
    sources: Sources,
    visits: Sequence[Visit],
    pages: Sequence[Page],
    facts: Sequence[str],
    files: Collection[str],
) -> list[Fault]:
    """`files` are all those of the app."""
    planned = [page.route for page in pages]
    app, seen = sources.app, dict[tuple[str, str, str], list[Visit]]()
    for visit in visits:
        for finding in _findings(visit):
            seen.setdefault(finding, []).append(visit)
        for link in visit.links:
            if plain_route(link) not in planned and app.path("public", unquote(link)) not in files:
                known = ", ".join(planned)
                text = f"A link leads to {link}, which is a 404. The routes are {known}."
                seen.setdefault(("not-found", text, link), []).append(visit)
    faults = []
    for (code, text, url), where in seen.items():
        routes = list(dict.fromkeys(visit.route for visit in where))
        # What is wrong with every page may be the layout's doing.
        roots = [*map(app.page, routes), *[app.layout] * (len(routes) == len(pages))]
        paths = (url and sources.holding(url)) or sources.reached_from(roots)
        devices = " and ".join(dict.fromkeys(visit.device for visit in where))
        text = f"At {', '.join(routes)}, on a {devices}: {text}"
        faults.append(Fault(code=code, text=text, paths=tuple(paths)))
    return faults + list(_lost_facts(sources, visits, pages, facts))


def output_of(faults: Sequence[Fault]) -> str:
    return clipped("\n\n".join(fault.text for fault in faults), 2 * _LONGEST_OUTPUT)


def _findings(visit: Visit) -> Iterator[tuple[str, str, str]]:
    """Each is a code, a sentence, and the URL that some file must spell, if there is one."""
    for error in visit.errors:
        yield "console-error", f"The console has an error: {error}", ""
    for url in visit.missing:
        yield "not-found", f"{url} is a 404.", url
    for url in visit.outside:
        yield "outside-request", f"It loads {url} from another host. All must be local.", url
    if visit.is_blank:
        yield "blank-page", "The page shows nothing of its own inside the layout.", ""
    if visit.overflow:
        yield "sideways-scroll", f"The page scrolls sideways. {visit.overflow}", ""


def _lost_facts(
    sources: Sources, visits: Sequence[Visit], pages: Sequence[Page], facts: Sequence[str]
) -> Iterator[Fault]:
    """At each width, a fact must be where the plan puts it. If nowhere, any page will do."""
    blank = {visit.route for visit in visits if visit.is_blank}  # That fault is already told.
    devices = list(dict.fromkeys(visit.device for visit in visits))
    for route, due in allotted(facts, pages).items():
        paths = tuple(sources.reached_from([sources.app.page(route)]))
        for index, fact in () if route in blank else due.items():
            places = [it for it in visits if it.route == route or not planned_for(fact, pages)]
            seen = {visit.device for visit in places if is_shown(fact, visit.text)}
            if lost := " and ".join(device for device in devices if device not in seen):
                text = f"At {route}, on a {lost}: facts[{index}] is not shown whole: {fact}"
                yield Fault(code="lost-fact", text=text, paths=paths)
