"""The lane on a real project: Flask's source distribution, installed editable.

    python -m ops.bench.flask_trial

A seeded fault must be rejected, naming the test that it breaks. A harmless change must land.
"""

import json
import tempfile
from pathlib import Path
from typing import Any

import click

from ops.bench.selection.projects import DATA, Project
from ops.bench.support import LANDING, call


def submit(checkout: Path, branch: str, path: str, content: bytes) -> int:
    call("git", "switch", "-q", "-c", branch, cwd=checkout)
    (checkout / path).write_bytes(content)
    call("git", "commit", "-q", "-a", "-m", branch, cwd=checkout)
    # Back on trunk, the editable install points at sound code: only the candidate is broken.
    call("git", "switch", "-q", "-", cwd=checkout)
    return int(json.loads(call(LANDING, "submit", branch, "--json", cwd=checkout))["id"])


def show(checkout: Path, landing: int) -> Any:
    click.echo(call(LANDING, "show", str(landing), cwd=checkout) + "\n")
    return json.loads(call(LANDING, "show", str(landing), "--json", cwd=checkout))


def trial(work: Path) -> None:
    flask = Project.prepare(DATA / "faults" / "flask.json", work)
    checkout, fault = flask.checkout, flask.faults[0]
    policy = f"[python]\ninterpreter = {json.dumps(str(flask.python()))}\n"
    (checkout / "landing.toml").write_text(
        f'{policy}[[check]]\nname = "tests"\nrunner = "pytest"\n'
    )
    call("git", "add", "landing.toml", cwd=checkout)
    call("git", "commit", "-q", "-m", "Add the policy", cwd=checkout)
    call(LANDING, "init", "--home", work / "home", cwd=checkout)

    faulty = fault.applied_to((checkout / fault.path).read_bytes())
    helpers = "src/flask/helpers.py"
    extended = (checkout / helpers).read_bytes() + b"\n\n_UNUSED = None\n"
    broken = submit(checkout, fault.id, fault.path, faulty)
    harmless = submit(checkout, "harmless", helpers, extended)
    call(LANDING, "run", "--once", cwd=checkout)

    rejected, landed = show(checkout, broken), show(checkout, harmless)
    named = {test.partition("::")[0] for test in rejected["verification"]["checks"][0]["failures"]}
    if rejected["reason"] != "check-failed" or named != set(fault.failing):
        raise SystemExit(f"The fault should have been rejected for {fault.failing}.")
    if landed["state"] != "landed":
        raise SystemExit("The harmless change should have landed.")
    click.echo(
        f"The fault was rejected for {', '.join(sorted(named))}; the harmless change landed."
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        trial(Path(folder))
