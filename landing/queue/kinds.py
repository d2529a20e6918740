"""Which kind each check is. A new kind is listed here."""

from landing.checks.run import CheckKind, CommandCheck
from landing.evals.check import ScoredCheck
from landing.policy.tables import Check


def kind_of(check: Check) -> CheckKind:
    if check.score:
        return ScoredCheck()
    if check.judge is None:
        return CommandCheck()
    from landing.mutation.run import MutationCheck  # it loads a parser

    return MutationCheck()
