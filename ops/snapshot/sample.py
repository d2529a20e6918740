"""The repository whose lane is kept. Its scripts take their cues from files in $CUES."""

QUEUE = """
[paths]
hot = ["prompts/**"]
docs = ["*.md"]
inert = ["tests/**"]
protected = ["SAFETY.md"]

[[check]]
name = "lint"
run = "sh gate.sh check"
pass_env = ["CUES"]

[[check]]
name = "tests"
runner = "pytest"
paths = ["shop/**"]
retries = 1
pass_env = ["CUES"]
"""
HOOKS = """
[repair]
command = ["python", "repair.py"]
pass_env = ["CUES"]

[notify]
command = 'test ! -e "$CUES/mute" && cat > "$CUES/notice.json"'
"""
DEPLOY = """
[deploy]
command = ["sh", "agent.sh"]
build = ["echo built > built.txt"]
shared = ["data/"]
snapshot = ["data/"]
migrate = "sh gate.sh migrate"
ready = { run = 'tail -1 data/starts | grep -qx "$LANDING_RELEASE"' }
drain = { run = "true" }
reload = { signal = "HUP" }
probation = 0.1
gather = 0
keep = 2
"""
POLICY = QUEUE + HOOKS + DEPLOY
LIMITED = POLICY + "[limits]\nrestarts_per_hour = 1\n"
TOLERANT = QUEUE + 'known_failures = "tolerate"\n'
RED = """
[[check]]
name = "payments"
run = "false"
"""
SCORED = """
[[check]]
name = "evals"
run = "cat score.json"
score = { tolerance = 0.05 }
"""
SUMS = """
[[check]]
name = "sums"
run = ["python", "-B", "-c", "import sums; assert sums.FOUR == 4"]
"""
ABSENT_AUTHOR = """
[author]
command = "sh gate.sh author; exit 1"
pass_env = ["CUES"]
"""

FRAIL_AGENT = 'echo "$LANDING_RELEASE" | tee -a data/starts\nexec sleep 600\n'
"""It dies of the reload signal."""
AGENT = f"""trap '' HUP\ntest ! -e "$CUES/down" || exit 1\n{FRAIL_AGENT}"""

_GATE = """\
while test -e "$CUES/hold-$1"; do touch "$CUES/at-$1"; sleep 0.02; done
"""
_REPAIR = """\
import json, os, pathlib, sys

request = sys.stdin.read()
pathlib.Path(os.environ["CUES"], "repair.json").write_text(request)
files = [
    {"path": file["path"], "beforeDigest": file["beforeDigest"], "content": "RATE = 21\\n"}
    for file in json.loads(request)["files"]
    if file["content"] == "RATE = -1\\n"
]
json.dump({"title": "Repair the rate", "files": files}, sys.stdout)
"""
_TESTS = """\
import os
from pathlib import Path

from shop.tax import RATE


def test_rate():
    assert 0 < RATE < int(Path("limit.md").read_text())


def test_luck():
    cue = Path(os.environ["CUES"], "flake")
    if cue.exists():
        cue.unlink()
        assert False
"""
FILES = {
    "landing.toml": POLICY,
    "agent.sh": FRAIL_AGENT,
    "gate.sh": _GATE,
    "repair.py": _REPAIR,
    "limit.md": "100\n",
    "prompts/system.md": "Be brief.\n",
    "shop/__init__.py": "",
    "shop/tax.py": "RATE = 20\n",
    "tests/test_tax.py": _TESTS,
}
