"""The tables for an agent that is left alone."""

from collections.abc import Iterator

from landing.onboarding.rules.drafting.sections import Section, check
from landing.onboarding.rules.drafting.survey import Survey


def sections(survey: Survey) -> Iterator[Section]:
    yield check(
        "evals",
        'Stops a change that makes the agent worse. It prints {"score": 0.83} as its last line.',
        run=("python", "evals/run.py"),
        network=True,
        score={"tolerance": 0.05, "runs": 3},
    ).unless("it needs an eval of yours, under `protected`")
    walls = (
        "Checks cannot reach the live agent, your files or the network. "
        "Give `network = true` to a check that needs it."
    )
    yield Section("[sandbox]", walls, {}).unless(survey.no_sandbox)
    limits = {"landings_per_hour": 20, "restarts_per_hour": 6, "rollbacks_in_a_row": 3}
    guess = "Slows a runaway, and holds a landing that adds a likely secret or shared state."
    yield Section("[limits]", guess, limits).unless("choose your own numbers")
