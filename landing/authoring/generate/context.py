"""What each stage of a generation is handed, and how it writes."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

from eventstore import Frozen
from landing.authoring.generate.rules.answers import Code, Design, Intent, Page
from landing.authoring.generate.rules.app import App
from landing.authoring.generate.rules.tokens import placeholder
from landing.authoring.jobs.asking import Asker
from landing.authoring.jobs.journal import Journal
from landing.authoring.jobs.tree import Tree
from landing.authoring.rules.files import Contents, File, check_files, loss
from landing.authoring.rules.requests import BadAnswerError


class _Written(Frozen):
    commit: str


@dataclass(frozen=True)
class Site:
    """All that is decided before any code is written."""

    brief: str
    about: Mapping[str, str]
    """Its name, summary and language."""
    intent: Intent
    facts: Sequence[str]
    pages: Sequence[Page]
    layout: str | None
    design: Design

    @property
    def routes(self) -> list[str]:
        return [page.route for page in self.pages]


@dataclass(frozen=True)
class Generation:
    journal: Journal
    asker: Asker
    app: App
    site: Site

    @property
    def common(self) -> dict[str, object]:
        """The part of the input that every request for code has."""
        site = self.site
        return {
            "brief": site.brief,
            "site": site.about,
            "facts": site.facts,
            "plan": {"pages": site.pages},
            "layout": site.layout,
            "design": site.design,
            "stack": self.app.described,
        }

    def check(self, tree: Tree, given: Sequence[File]) -> Callable[[Code], None]:
        """An answer may write the files that it is `given`, and add sources."""
        needed = {self.app.layout, *map(self.app.page, self.site.routes)}

        def check(answer: Code) -> None:
            check_files(answer.files, given, tree.modes, self.app.may_add)
            if gone := [f.path for f in answer.files if f.content is None and f.path in needed]:
                raise BadAnswerError("file-needed", f"The app cannot do without {gone[0]}.")

        return check

    def write(self, tree: Tree, contents: Contents, title: str) -> Tree:
        """One commit, whose title is unique in the job. However the job ends, it is kept."""
        journal = self.journal
        made = journal.step(
            title, _Written, lambda: _Written(commit=tree.edited(contents, title).commit)
        )
        journal.keep(made.commit)
        return journal.tree(made.commit)

    def apply(self, tree: Tree, answers: Collection[Code], title: str) -> Tree:
        """Write the answers' files, and a placeholder for each image that they want."""
        files = {file.path: file.content for answer in answers for file in answer.files}
        for path, old in tree.read(files).items():
            if files[path] == old:  # Then it need not be built again.
                del files[path]
            elif path not in self.app.frame and (lost := loss(old, files[path])):
                self.journal.note("To look at", f"{title}: `{path}` {lost}.")
        for picture in (picture for answer in answers for picture in answer.images):
            path = self.app.path("public", picture.path)
            if path not in files and path not in tree.modes:
                files[path] = placeholder(picture, self.site.design.tokens)
                line = f"`{path}` is a placeholder, {picture.width} by {picture.height}."
                self.journal.note("Images", line, picture.alt)
        return self.write(tree, files, title)
