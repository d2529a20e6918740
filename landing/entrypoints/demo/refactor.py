"""A refactor from its spec to trunk, by the commands that a user would type."""

from typing import Any

from landing.entrypoints.demo.narrator import Narrator
from landing.entrypoints.demo.sample import Sample, Story

_OPENING = (
    "Shelf is a small library in a temporary repository. Its author is scripted: no model is "
    "asked, and its mistakes are staged. The pipeline, the tests and the landing are real, and "
    "each ✓ is checked as you watch."
)


def _play(shelf: Sample, narrator: Narrator) -> Any:
    narrator.scene("scope", "Nothing is asked before an operator has seen the scope")
    baseline = shelf.git.run("rev-parse", "main").text
    job = shelf.landing("refactor", "refactor.toml")
    waits = job["reason"] == "approval" and job["metrics"]["requests"] == 0
    narrator.claim("scope", "The baseline passes, and the job waits for approval.", waits)
    for line in job["approval"]["text"].splitlines():
        narrator.detail(line)

    narrator.scene("rules", "The tests and the rules are tried before they are trusted")
    job = shelf.landing("job", "approve", "1")
    shelf.told(job, "tests", "Seeded faults show a gap in the tests.", "As they are")
    shelf.told(job, "tests", "The author closes it.", "In version 1")
    shelf.told(
        job,
        "bakeoff",
        "A conversion made without the rules shows that one is missing.",
        "rule_missing",
    )
    shelf.told(job, "pilot", "The amended rules pass on the sample.", "The pilot holds")
    narrator.claim("rules", "The rulebook waits for approval.", job["stage"] == "rulebook")

    narrator.scene("batches", "A batch that differs is rolled back, and the rules are mended")
    job = shelf.landing("job", "approve", "1")
    shelf.told(job, "batch 1", "Files that import nothing go first.", "Batch 1 holds")
    shelf.told(
        job, "batch 2", "The tests pass, but the differential does not.", "pass 3 is rolled back"
    )
    shelf.told(job, "rules", "The third error of a class revises the rules.", "Version 3 comes of")
    narrator.detail(job["approval"]["text"].splitlines()[-1])
    is_untouched = shelf.git.run("rev-parse", "main").text == baseline
    narrator.claim("trunk", "Trunk has not moved.", is_untouched)

    narrator.scene("landing", "It ends in one ordinary landing")
    job = shelf.landing("job", "approve", "1")
    shelf.told(job, "batch 2", "Generated again from the new rules, it holds.", "Batch 2 holds")
    shelf.landing("run", "--once", replies=False)
    landing = shelf.landing("wait", str(job["landing"]), "--timeout", "0")
    narrator.claim("landing", "It passes the lane's gate.", landing["state"] == "landed")
    is_gone = shelf.git.run("grep", "-qF", "os.path", "main", "--", "shelf", ok=(0, 1)).code
    narrator.claim("trunk", "No use of os.path is left.", is_gone)
    lesson = shelf.git.run("show", "main:AGENTS.md").text.splitlines()[-1]
    narrator.claim("lesson", "AGENTS.md has what went wrong.", "Path.parent" in lesson)
    narrator.detail(lesson.removeprefix("- "))
    return job


_TITLE = "many files changed, and their behaviour kept"
perform = Story("refactor", "shelf", _TITLE, _OPENING, _play).perform
