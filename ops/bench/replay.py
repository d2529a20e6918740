"""How long `landing replay` takes: `python -m ops.bench.replay [REPOSITORY POLICY]`.

Without arguments it makes a history of its own. It exits 1 if 500 commits take 5 s or more.
"""

import json
import random
import statistics
import sys
import tempfile
from pathlib import Path

from ops.bench.support import LANDING, Scratch, call, print_table, seconds

COMMITS, LIMIT, RUNS = 500, 5.0, 5
_FILES, _MOST_CHANGED = 5000, 20
_FOLDERS = ("agent", "tests", "ui", "docs", "skills")
_POLICY = """\
[paths]
hot = ["skills/**", "!**/*.py"]
docs = ["docs/**", "*.md"]
ui = ["ui/**"]
inert = ["tests/**"]
"""


def made_up(folder: Path) -> tuple[Path, Path]:
    paths = [f"{_FOLDERS[n % 5]}/part_{n % 47}/file_{n}.txt" for n in range(_FILES)]
    scratch = Scratch(folder, {"landing.toml": _POLICY, **dict.fromkeys(paths, "")})
    dice, script = random.Random(0), ["reset refs/heads/main\nfrom refs/heads/main^0\n"]
    for number in range(COMMITS):
        script.append("commit refs/heads/main\ncommitter B <b@example.invalid> 0 +0000\ndata 0\n")
        for path in dice.sample(paths, dice.randint(1, _MOST_CHANGED)):
            script.append(f"M 644 inline {path}\ndata 4\n{number:04}\n")
    call("git", "fast-import", "--quiet", cwd=scratch.path, stdin="".join(script).encode())
    scratch.init().close()
    return scratch.path, scratch.path / "landing.toml"


def measure(repository: Path, policy: Path) -> float:
    ours = (LANDING, "replay", "-n", str(COMMITS), "--policy", str(policy), "--json")
    floor = ("git", "log", "--first-parent", "--raw", "--no-renames", f"-{COMMITS}")
    total = json.loads(call(*ours, cwd=repository))["total"]

    def time(command: tuple[str, ...]) -> float:
        return seconds(lambda: call(*command, cwd=repository))

    runs = [(time(ours), time(floor)) for _ in range(RUNS)]
    replay, log = map(statistics.median, zip(*runs, strict=True))
    row = (total, f"{replay:.2f} s", f"{log:.2f} s", f"under {LIMIT:g} s")
    print_table(("Commits", "`landing replay`", "`git log --raw` alone", "Target"), [row])
    return float(replay)


def main() -> int:
    if len(sys.argv) not in (1, 3):
        raise SystemExit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        given = [Path(each).resolve() for each in sys.argv[1:]]
        return int(measure(*(given or made_up(Path(folder)))) >= LIMIT)


if __name__ == "__main__":
    sys.exit(main())
