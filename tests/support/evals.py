"""An eval whose score is written in the prompt, unless a test has scripted its next runs."""

from tests.support.checks import check
from tests.support.project import SHOP

PROMPT = "prompts/system.md"


def prompt(score, cases=""):
    return {PROMPT: f'{{"score": {score}, "cases": {{{cases}}}}}\n'}


class Eval:
    def __init__(self, folder):
        self._tally, self._script = folder / "eval-runs", folder / "eval-script"
        self._tally.touch()
        self._script.touch()

    def policy(self, score="tolerance = 0.05, runs = 2", then="", **keys):
        script = (
            f"echo >> '{self._tally}'; echo Asking.; if [ -s '{self._script}' ]; "
            f"then head -1 '{self._script}'; sed -i 1d '{self._script}'; else cat {PROMPT}; fi; "
            f"echo A late warning. >&2{then}"
        )
        return check("evals", script, **keys) + f"score = {{ {score} }}\n"

    def start(self, project, score=0.9, more="", **settings):
        return project.start(self.policy(**settings) + more, SHOP | prompt(score))

    def will_score(self, *scores):
        self._script.write_text("".join(f'{{"score": {each}}}\n' for each in scores))

    def runs(self):
        """How many there were since the last call."""
        count = len(self._tally.read_text())
        self._tally.write_text("")
        return count
