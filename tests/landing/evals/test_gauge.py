"""The rules for noisy scores, by example and over many seeded histories."""

import random

import pytest

from landing.evals.rules.exposure import eval_files
from landing.evals.rules.gauge import Gauge
from landing.model.scores import Sample
from landing.policy.tables import Check, InvalidPolicyError, Scoring, parse_policy

SETTINGS = Scoring(tolerance=0.05, runs=3)


def measured(gauge, draw):
    scores = []
    while len(scores) % gauge.settings.runs or gauge.wants_more(scores):
        scores.append(draw())
    return scores


def history(seed, losses, spread=0.03):
    """Each change is that much worse than the first trunk. Returns the verdicts, and the mark."""
    chance = random.Random(seed)
    first = measured(gauge := Gauge(SETTINGS, None), lambda: chance.gauss(0.8, spread))
    gauge, verdicts = Gauge(SETTINGS, gauge.mark_after(first), [first]), []
    for loss in losses:
        own = measured(gauge, lambda: chance.gauss(0.8 - loss, spread))  # noqa: B023
        trunk = [*gauge.history[-1], *(chance.gauss(0.8, spread) for _ in range(3))]
        verdicts.append(gauge.verdict(own, trunk))
        if verdicts[-1] in ("kept", "noise"):
            gauge = Gauge(SETTINGS, gauge.mark_after(own), [*gauge.history, own][-10:])
    return verdicts, gauge.mark


def test_noise_is_seldom_guilt_and_luck_does_not_ratchet_the_mark():
    histories = [history(seed, [0] * 100) for seed in range(50)]
    verdicts = [verdict for each, _ in histories for verdict in each]
    assert sum(each not in ("kept", "noise") for each in verdicts) <= len(verdicts) / 500
    assert sum(mark for _, mark in histories) / len(histories) < 0.82


def test_a_drop_of_twice_the_tolerance_is_caught_through_the_noise():
    verdicts = [history(seed, [0] * 10 + [0.1])[0][-1] for seed in range(200)]
    assert verdicts.count("drop") >= 190


@pytest.mark.parametrize(
    ("settings", "own", "trunk", "verdict"),
    [
        ({}, 0.85, 0.9, "kept"),
        ({}, 0.849, 0.9, "drop"),
        ({}, 0.84, 0.86, "drop"),
        ({}, 0.7, 0.7, "trunk-low"),
        ({}, 0.5, 0.7, "drop"),
        ({"minimum": 0.88}, 0.87, 0.9, "minimum"),
        ({"lower_is_better": True}, 0.1, 0.9, "kept"),
        ({"lower_is_better": True}, 0.96, 0.9, "drop"),
        ({"lower_is_better": True, "minimum": 0.92}, 0.93, 0.9, "minimum"),
    ],
)
def test_an_exact_score_is_judged_exactly(settings, own, trunk, verdict):
    assert Gauge(SETTINGS.but(**settings), 0.9).verdict([own] * 3, [trunk] * 3) == verdict


@pytest.mark.parametrize("size", [1e-3, 1, 1e3, 1e6, 1e12])
def test_a_score_that_stays_the_same_passes_in_one_round_whatever_its_size(size):
    chance, exact = random.Random(0), Scoring(runs=3)
    for score in (size * chance.random() for _ in range(200)):
        trunk = [score] * 3
        gauge = Gauge(exact, Gauge(exact, None).mark_after(trunk), [trunk])
        assert (gauge.wants_more(trunk), gauge.verdict(trunk * 3, trunk)) == (False, "kept")


@pytest.mark.parametrize("cases", ["null", "[]", "{}"])
def test_a_score_stands_without_cases(cases):
    assert Sample.model_validate_json(f'{{"score": 1, "cases": {cases}}}') == Sample(score=1)


def test_wild_runs_do_not_buy_a_pass():
    assert Gauge(SETTINGS, 0.9).verdict([1, 0, 1] * 3, [0.9] * 3) == "drop"


@pytest.mark.parametrize(
    ("run", "cwd", "found"),
    [
        (
            "python quality/grade.py --cases=quality/cases",
            "",
            ["quality/grade.py", "quality/cases/a"],
        ),
        (("python", "-m", "quality.grade"), "", ["quality/grade.py"]),
        ("./grade.py .", "quality", ["quality/grade.py"]),
        ("npm run score", "", []),
    ],
)
def test_an_evals_files_are_found_from_its_command_and_their_names(run, cwd, found):
    files = ["quality/grade.py", "quality/cases/a", "retrieval.py", "evals/cases.json"]
    assert eval_files(Check(name="e", run=run, cwd=cwd), files) == [*found, "evals/cases.json"]


@pytest.mark.parametrize(
    "keys", ['runner = "pytest"\nscore = {}', 'run = "e"\nscore = { tolerance = nan }']
)
def test_a_score_that_cannot_work_is_refused(keys):
    with pytest.raises(InvalidPolicyError, match="score"):
        parse_policy(f'[[check]]\nname = "e"\n{keys}'.encode())
