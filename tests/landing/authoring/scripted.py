"""A scripted author for the library of `trial.py`. Run as a program, it is a command author."""

import json
import os
import sys
import time

STATUS = "# REFACTOR STATUS: confidence=high todos=0\n"


def converted(file, status=STATUS):
    text = file["content"].replace("OLD", "NEW")
    return [] if text == file["content"] else [{**file, "content": text + status}]


def plan(given):
    units = [{"id": f["path"], "files": [f["path"]], "dependsOn": []} for f in given["files"]]
    sample = [given["files"][0]["path"]]
    return {
        "rulebook": "v1",
        "units": units,
        "sample": sample,
        "perFileEstimate": 1,
        "reason": "By imports.",
    }


def bakeoff(given):
    files = [each for file in given["files"] for each in converted(file, "")]
    return {"files": files, "channelId": "guided" if given["rulebook"] else "blind"}


def adjudicate(given):
    return {"rulebook": given["rulebook"], "decisions": [], "channelId": "judge"}


def generate(given):
    return {"files": converted(given["file"]), "needs": [], "summary": "Renamed."}


def diagnose(given):
    return {"errorClass": "off-by-one", "reason": "It counts wrong."}


def revise(given):
    return {"rulebook": given["rulebook"] + ", and count right", "reason": "Adds counting."}


def retrospective(given):
    return {"lessons": [], "conventions": [], "files": [], "resolved": [], "unfixedDefects": []}


def answer(request):
    return globals()[request["kind"].removeprefix("refactor.")](request["input"])


def canned(folder, name, system, problem):
    """The next of the answers that a test has left for the request of this name."""
    with open(f"{folder}/{name}.calls", "a+") as calls:
        print(json.dumps({"system": system, "problem": problem}), file=calls)
        calls.seek(0)
        count = len(calls.readlines())
    with open(f"{folder}/{name}.json") as answers:
        return json.load(answers)[count - 1]


if __name__ == "__main__":
    asked, folder = json.load(sys.stdin), sys.argv[1]
    if "name" in asked["input"]:
        sys.stdout.write(canned(folder, asked["input"]["name"], asked["system"], asked["problem"]))
        sys.exit()
    with open(f"{folder}/asked", "a") as log:
        print(json.dumps({**asked, "pid": os.getpid(), "env": dict(os.environ)}), file=log)
    while os.path.exists(f"{folder}/hold"):
        time.sleep(0.02)
    if os.path.exists(f"{folder}/away"):
        sys.exit("no connection")
    json.dump(answer(asked), sys.stdout)
