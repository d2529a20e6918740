"""`[repair]` with no command of its own."""

import json

from tests.landing.authoring.provider import completion
from tests.landing.authoring.trial import CHECK, LIBRARY

BROKEN = {"lib/a.py": "def one():\n    return None.real\n"}
REPAIR = CHECK + "[repair]\nattempts = 2\n"


def mend(given):
    [file] = (each for each in given["files"] if each["path"] == "lib/a.py")
    content = LIBRARY["lib/a.py"] + "# mended\n"
    return {
        "files": [{"path": file["path"], "beforeDigest": file["beforeDigest"], "content": content}]
    }


def test_a_models_name_is_enough_and_the_lane_tries_again_when_it_is_away(trial, project, provider):
    trial.set_up(provider.settings, checks=REPAIR)
    provider.reply = lambda *_: 429
    project.land("work", BROKEN, agent="ada")
    assert [each.code for each in project.status().problems] == ["repair-failed"]

    provider.reply = lambda system, given, problem: completion(json.dumps(mend(given)))
    project.run()

    [job] = project.status().jobs
    assert (job.pipeline, job.state, job.landing, job.agent) == ("repair", "done", 2, "ada")
    assert (project.landed(), project.show(2).repairs, project.status().problems) == ([2], 1, ())


def test_with_no_author_the_caller_repairs_and_cannot_touch_the_check(trial, project):
    trial.set_up("", checks=REPAIR)
    project.land("work", BROKEN)
    [request] = trial.job("show").json["requests"]
    assert (request["kind"], request["input"]["round"]) == ("repair", 1)

    cheat = {"files": [{"path": "conftest.py", "beforeDigest": None, "content": ""}]}
    assert "path-not-allowed" in trial.give(request, cheat).json["requests"][0]["problem"]
    assert trial.give(request, mend(request["input"])).code == 0
    project.run()

    assert project.landed() == [2]


def test_a_failed_job_is_told_in_the_rejection(trial, project, provider):
    trial.set_up(provider.settings, checks=REPAIR)
    provider.reply = lambda *_: completion("Here is my fix.")

    landing = project.land("work", BROKEN)

    assert "Repair stopped (no-proposal)" in landing.message
    assert (project.status().jobs[0].state, len(provider.calls)) == ("failed", 3)
