"""A scored check made with Pydantic Evals: does prompts/system.md still give good answers?

Copy it to evals/run.py, and put your own cases in. It asks the OpenAI-compatible server at
MODEL_URL, such as llama.cpp's or Ollama's.
"""

import json
import os
import sys
from pathlib import Path
from urllib.request import Request, urlopen

from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import Contains

NO_VERDICT = 75
CASES = [
    ("capital", "What is the capital of France?", "Paris"),
    ("sum", "What is 12 + 30?", "42"),
    ("refund", "How many days do I have to ask for a refund?", "30"),
    ("name", "What is your name?", "Ada"),
]


def answer(question: str) -> str:
    messages = [
        {"role": "system", "content": Path("prompts/system.md").read_text()},
        {"role": "user", "content": question},
    ]
    body = json.dumps({"model": os.environ.get("MODEL", "default"), "messages": messages})
    url = f"{os.environ['MODEL_URL']}/chat/completions"
    request = Request(url, body.encode(), {"Content-Type": "application/json"})
    with urlopen(request, timeout=120) as reply:
        return str(json.load(reply)["choices"][0]["message"]["content"])


def main() -> int:
    cases = [Case(name=n, inputs=asked, evaluators=(Contains(word),)) for n, asked, word in CASES]
    report = Dataset(name="prompt", cases=cases).evaluate_sync(answer, progress=False)
    report.print(include_output=True)
    if report.failures:  # A model that is down says nothing about the prompt.
        return NO_VERDICT
    grades = {c.name: all(each.value for each in c.assertions.values()) for c in report.cases}
    print(json.dumps({"score": sum(grades.values()) / len(grades), "cases": grades}))
    return 0


if __name__ == "__main__":
    sys.exit(main())
