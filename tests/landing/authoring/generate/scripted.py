"""A scripted author for a pottery's site. Run as a program, it is a command author.

A brief with the word "faulty" gets a page with one fault for each round.
"""

import json
import os
import sys
import time

FACTS = ["Classes are £45", "<b>Tom & Jo's</b> {kiln} `2`"]
BRIEF = f"A raw site for Fen Pottery. {FACTS[0]}. It is called {FACTS[1]}."
HOME = """import facts from "@/content/facts.json";

export default function Home() {
  return <><h1>{facts[0]}</h1><p>{facts[1]}</p><img src="/images/kiln.svg" alt="" /></>;
}
"""
PLAIN = "export default function Page() {\n  return <h1>Some words</h1>;\n}\n"
FAULTS = [
    'import "@landing-lane/no-such-package";\n',
    'const count: number = "three";\n',
    'useEffect(() => { throw new Error("The kiln is cold"); });',
]
FAULTY = f""""use client";
import {{ clsx }} from "clsx";
import {{ useEffect }} from "react";
{FAULTS[0]}{FAULTS[1]}
export default function Page() {{
  {FAULTS[2]}
  return <h1 className={{clsx("text-accent")}}>Classes</h1>;
}}
"""


def analyze(given):
    return {"name": "Fen </title> Pottery", "summary": "Pots and classes."}


def intent(given):
    return {"keywords": ["raw"], "summary": "Plain."}


def extract(given):
    return {"facts": FACTS}


def planned(*routes):
    section = {"type": "hero", "purpose": "To begin."}
    return {"pages": [{"route": it, "title": "A page", "sections": [section]} for it in routes]}


def plan(given):
    return planned("/", "/classes")


def layout(given):
    return {"summary": "Two columns."}


def design(given):
    markdown = "# Clay\nNo `bg-[url(./absent.png)]`."  # As a class, it would fail Next's build.
    return {"markdown": markdown, "tokens": {"color-accent": "#b4532a", "--gap": "3px"}}


def architect(given):
    file = given["files"][0]
    return {"files": [file | {"content": file["content"] + "// by the architect\n"}]}


def skill(given):
    return {"skill": "bold"}


def written(given, content, *more):
    [main] = (file for file in given["files"] if file["path"] == given["path"])
    return {"files": [main | {"content": content}, *more], "images": []}


def page(given):
    if given["page"]["route"] == "/":
        return written(given, HOME) | {"images": [{"path": "/images/kiln.svg", "alt": "A <kiln>"}]}
    return written(given, FAULTY if "faulty" in given["brief"] else PLAIN)


def repair(given):
    fault = FAULTS[given["round"] - 1]
    return {"files": [it | {"content": it["content"].replace(fault, "")} for it in given["files"]]}


if __name__ == "__main__":
    asked, folder = json.load(sys.stdin), sys.argv[1]
    step = asked["kind"].removeprefix("generate.")
    with open(f"{folder}/{asked['id']}-{os.urandom(4).hex()}", "w") as note:
        json.dump(asked, note)
    os.rename(note.name, f"{note.name}.json")
    while asked["input"].get("round") == 2 and os.path.exists(f"{folder}/hold"):
        time.sleep(0.02)
    if os.path.exists(f"{folder}/no-{step}"):
        sys.exit("no connection")
    json.dump(globals()[step](asked["input"]), sys.stdout)
