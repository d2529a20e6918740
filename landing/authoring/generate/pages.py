"""The pages, all at once: a skill for each section, and then each page's files."""

from collections.abc import Mapping, Sequence

from affected_tests.paths import within
from deploy.model.text import listed
from landing.authoring.generate.context import Generation
from landing.authoring.generate.rules.answers import Choice, Code, Page
from landing.authoring.generate.rules.facts import allotted
from landing.authoring.generate.rules.skills import by_keywords, candidates
from landing.authoring.generate.skills import Skills
from landing.authoring.jobs.tree import Tree
from landing.authoring.rules.files import File
from landing.authoring.rules.requests import Ask, BadAnswerError

_Chosen = Mapping[tuple[str, int], str]
"""A skill for each route and number of a section."""


def write_pages(job: Generation, tree: Tree, starter: Tree, skills: Skills) -> Tree:
    """`tree` has the architect's files, so what each request shows of it is true."""
    app, site = job.app, job.site
    chosen = _choose_skills(job, skills)
    bodies = {skill: skills.body(skill) for skill in set(chosen.values())}
    due = allotted(site.facts, site.pages)
    shared = [f for f in tree.files(p for p in tree.modes if p not in starter.modes) if f.content]
    shared = [file for file in shared if not within(file.path, app.path("public"))]
    frame = tree.files([app.layout, app.stylesheet])

    def ask(page: Page) -> Ask[Code]:
        [main] = tree.files([app.page(page.route)])
        own = [chosen.get((page.route, n)) for n in range(1, len(page.sections) + 1)]
        sections = [
            {**vars(it), "skill": skill} for it, skill in zip(page.sections, own, strict=True)
        ]
        given = job.common | {
            "path": main.path,
            "page": {"route": page.route, "title": page.title, "sections": sections},
            "mustShow": [{"index": index, "text": it} for index, it in due[page.route].items()],
            "skills": [{"id": it, "body": bodies[it]} for it in dict.fromkeys(filter(None, own))],
            "files": [*frame, main],
            "shared": shared,
        }

        def check(answer: Code) -> None:
            job.check(tree, [main])(answer)
            taken = [file for other in job.asker.answers_so_far(asks) for file in other.files]
            _require_own_files(answer.files, main.path, taken)

        return Ask(f"page {page.route}", "generate.page", given, Code, check)

    asks = [ask(page) for page in site.pages]
    return job.apply(tree, job.asker.ask_all(asks), "Write the pages")


def _require_own_files(files: Sequence[File], main: str, taken: Sequence[File]) -> None:
    paths = [file.path for file in files]
    if main not in paths:
        raise BadAnswerError("file-needed", f"The answer must write {main}.")
    theirs = [file.path.casefold() for file in taken]
    ours = {path: path.casefold() for path in paths}
    if both := [p for p, it in ours.items() if any(within(it, t) or within(t, it) for t in theirs)]:
        why = f"Another page has written {listed(both)}. Keep this page's files beside {main}."
        raise BadAnswerError("path-taken", why)


def _choose_skills(job: Generation, skills: Skills) -> _Chosen:
    site = job.site
    offers = [
        (page, number, section, offered)
        for page in site.pages
        for number, section in enumerate(page.sections, 1)
        if (offered := candidates(skills.found, section))
    ]
    asks = [
        Ask(
            f"skill {page.route} {number}",
            "generate.skill",
            {
                "section": section,
                "candidates": [skill.candidate for skill in offered],
                "page": {"route": page.route, "title": page.title},
                "intent": site.intent,
                "design": site.design.markdown,
            },
            Choice,
            fallback=Choice(skill=None),
        )
        for page, number, section, offered in offers
    ]
    chosen, told = {}, dict[str, list[str]]()
    for (page, number, section, offered), it in zip(offers, job.asker.ask_all(asks), strict=True):
        named = next((skill for skill in offered if skill.id == it.skill), None)
        skill = named or by_keywords(offered, section, site.intent, site.brief)
        chosen[page.route, number] = skill.id
        how = "chosen by the author" if named else "by keyword score"
        told.setdefault(page.route, []).append(f"{section.type}: {skill.id}, {how}")
    for route, lines in told.items():
        job.journal.note(
            "Skills", f"The sections of `{route}` have their skills.", "\n".join(lines)
        )
    return chosen
