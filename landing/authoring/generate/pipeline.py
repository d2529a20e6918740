"""The stages of a generation, in order."""

import base64
import json
from collections.abc import Mapping
from typing import Any

from landing.authoring.generate import stacks
from landing.authoring.generate.context import Generation, Site
from landing.authoring.generate.pages import write_pages
from landing.authoring.generate.repairs import build_and_repair
from landing.authoring.generate.rules import answers, tokens
from landing.authoring.generate.rules.facts import from_brief
from landing.authoring.generate.rules.npm import policy_lines
from landing.authoring.generate.rules.order import Order
from landing.authoring.generate.skills import Skills
from landing.authoring.jobs.asking import Asker
from landing.authoring.jobs.journal import Journal
from landing.authoring.jobs.tree import Tree
from landing.authoring.rules.requests import Ask, Image


def generate(journal: Journal, asker: Asker) -> None:
    order, baseline = journal.input(Order), journal.tree(journal.record.started.commit)
    skills = Skills(baseline)
    if skills.unusable:
        line = "Some of the repository's skills cannot be used, and are left out."
        journal.note("To look at", line, "\n".join(skills.unusable))

    job = Generation(journal, asker, order.app, _decide(journal, asker, order, skills))

    journal.stage("tokens")
    starter = _write_tokens(job, baseline)

    journal.stage("architect")
    tree = _write_frame(job, starter)

    journal.stage("pages")
    tree = write_pages(job, tree, starter, skills)

    journal.stage("build")
    tree = build_and_repair(job, tree, starter)

    _suggest_policy(job)
    journal.submit(tree.commit)


def _decide(journal: Journal, asker: Asker, order: Order, skills: Skills) -> Site:
    """Each request is given all that is known by then."""
    brief = order.brief
    known: dict[str, object] = {"brief": brief}

    def ask(
        step: str, answer: type[Any], more: Mapping[str, object] = {}, **check: Any
    ) -> Ask[Any]:
        return Ask(step, f"generate.{step}", {**known, **more}, answer, **check)

    journal.stage("brief")
    journal.note("The brief", f"A {order.app.stack.name} app in `{order.app.folder}`.", brief)
    analysis, intent, extract = asker.ask_all(
        [
            ask("analyze", answers.Analysis),
            ask("intent", answers.Intent),
            ask("extract", answers.Extract, check=lambda it: from_brief(it.facts, brief)),
        ]
    )
    about, facts = analysis.model_dump(exclude={"channel_id"}), from_brief(extract.facts, brief)
    journal.note("The brief", f"Facts to show: {len(facts)}.", "\n".join(facts))
    known |= {"site": about, "intent": intent, "facts": facts}

    journal.stage("plan")
    plan = asker.ask(ask("plan", answers.Plan, check=answers.check_plan))
    pages = [page.but(route=answers.plain_route(page.route)) for page in plan.pages]
    known |= {"plan": {"pages": pages}}

    layout = None
    if order.screenshot:
        journal.stage("layout")
        (file := journal.folder / "screenshot.png").write_bytes(base64.b64decode(order.screenshot))
        image = Image(media_type="image/png", data=order.screenshot, path=str(file))
        layout = asker.ask(ask("layout", answers.Layout, {"screenshot": image})).summary

    journal.stage("design")
    more = {"layout": layout, "styles": [skill.candidate for skill in skills.found]}
    design = asker.ask(
        ask("design", answers.Design, more, check=lambda it: tokens.complete(it.tokens))
    )
    design = design.but(tokens=tokens.complete(design.tokens))
    return Site(brief, about, intent, facts, pages, layout, design)


def _write_tokens(job: Generation, baseline: Tree) -> Tree:
    """With them go the starter, and the user's words as data. No answer may write those."""
    app, site, stack = job.app, job.site, job.app.stack
    files = stacks.starter(stack)
    files[stack.stylesheet] = tokens.stylesheet(files[stack.stylesheet], site.design.tokens)
    files["DESIGN.md"] = site.design.markdown.strip() + "\n"
    pages = [{"route": page.route, "title": page.title} for page in site.pages]
    for name, data in (("site", {**site.about, "pages": pages}), ("facts", site.facts)):
        files[f"{stack.content}/{name}.json"] = (
            json.dumps(data, ensure_ascii=False, indent=2) + "\n"
        )
    contents = {app.path(path): text for path, text in files.items()}
    return job.write(baseline, contents, f"Start a {stack.name} app, with its design tokens")


def _write_frame(job: Generation, tree: Tree) -> Tree:
    files, [stylesheet] = tree.files(job.app.frame), tree.files([job.app.stylesheet])
    given = job.common | {"files": files, "stylesheet": stylesheet.content}
    ask = Ask("architect", "generate.architect", given, answers.Code, job.check(tree, files))
    return job.apply(tree, [job.asker.ask(ask)], "Write the layout and the navigation")


def _suggest_policy(job: Generation) -> None:
    journal = job.journal
    has_deploy = journal.lane.policy_at(journal.record.started.commit).deploy is not None
    does = "build it in each release, for your process to serve" if has_deploy else "deploy it"
    line = (
        f"The policy is unchanged. These lines would check the app and {does}. Once it has "
        "landed, merge them into the tables of landing.toml."
    )
    journal.note("The policy", line, policy_lines(job.app, job.site.routes[0], has_deploy))
