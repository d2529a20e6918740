"""What each stage of a refactor is handed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from affected_tests.globs import matcher
from eventstore import codec
from landing.authoring.jobs.asking import Asker
from landing.authoring.jobs.journal import Journal
from landing.authoring.jobs.tree import Tree
from landing.authoring.refactor.gates import Gates
from landing.authoring.refactor.rules.answers import Reading
from landing.authoring.refactor.rules.spec import Scope, named_in
from landing.authoring.rules.files import File
from landing.authoring.rules.requests import LARGEST_REQUEST, Ask, BadAnswerError

_Reading = TypeVar("_Reading", bound=Reading)
_MOST_LOOKS = 2
_ROOM = LARGEST_REQUEST * 9 // 10
"""For an input. The rest is for the prompt and the schema."""


def offered(tree: Tree, globs: Sequence[str], may_write: Callable[[str], bool]) -> list[File]:
    """The files to give an author who may write these globs. None passes for absent that is not."""
    paths = filter(matcher(globs), dict.fromkeys([*sorted(named_in(globs)), *tree.modes]))
    files = tree.files(filter(may_write, paths))
    return [file for file in files if file.content is not None or file.path not in tree.modes]


@dataclass(frozen=True)
class Refactor:
    journal: Journal
    asker: Asker
    scope: Scope
    gates: Gates

    def ask_with_view(
        self, tree: Tree, asks: Sequence[Ask[_Reading]], looks: int = 0
    ) -> list[_Reading]:
        """An author may answer with paths to `read`. It is then asked again, and shown those."""

        def patient(ask: Ask[_Reading]) -> Ask[_Reading]:
            def check(answer: _Reading) -> None:
                if answer.read and looks == _MOST_LOOKS:
                    raise BadAnswerError("read-enough", "Answer now, with `read` empty.")
                if not answer.read:
                    ask.check(answer)
                elif len(codec.dumps(shown(ask, answer.read).input)) > _ROOM:
                    raise BadAnswerError("read-too-much", "No request could hold those files.")

            return replace(ask, check=check, key=ask.key + ", having read" * looks)

        def shown(ask: Ask[_Reading], paths: Sequence[str]) -> Ask[_Reading]:
            earlier = ask.input.get("context")
            context = [*(earlier if isinstance(earlier, list) else ()), *tree.files(paths)]
            return replace(ask, input={**ask.input, "context": context})

        answers = self.asker.ask_all([patient(ask) for ask in asks])
        again = [shown(ask, it.read) for ask, it in zip(asks, answers, strict=True) if it.read]
        later = iter(self.ask_with_view(tree, again, looks + 1) if again else ())
        return [next(later) if answer.read else answer for answer in answers]
