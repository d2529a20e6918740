"""What a refactor costs beyond its checks, with an author that answers at once.

Times are the CPU of the job's process and of all that it starts, so a busy machine changes little.
"""

import json
import re
import resource
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from landing.authoring import commands
from landing.checks.run import Dispatcher
from ops.bench.support import Scratch, call, print_table

AUTHOR = """
import json, sys
request = json.load(sys.stdin)
kind, given = request["kind"].partition(".")[2], request["input"]
if kind == "plan":
    units = [{"id": f["path"], "files": [f["path"]], "dependsOn": []} for f in given["files"]]
    answer = dict(rulebook="r", units=units, sample=units[0]["files"], perFileEstimate=0, reason="")
elif kind == "generate":
    status = "# REFACTOR STATUS: confidence=high todos=0"
    content = given["file"]["content"].replace("OLD", "NEW") + status
    answer = {"files": [{**given["file"], "content": content}]}
else:
    answer = {"files": [], "rulebook": "r", "decisions": [], "lessons": []}
json.dump(answer, sys.stdout)
"""
CHECK = """
import importlib, os
for name in os.listdir("lib"):
    if name.endswith(".py"):
        assert importlib.import_module(f"lib.{name[:-3]}").following(1) == 2
"""
POLICY = f"""
[python]
interpreter = {json.dumps(sys.executable)}
[[check]]
name = "tests"
run = ["python", "-S", "check.py"]
[author]
command = ["python", "-S", "author.py"]
gates = "auto"
max_requests = %d
"""
SPEC = b'goal = "Rename OLD to NEW"\nscope = ["lib/**"]\n'
_PADDING = "".join(f"NAME_{line} = 'a line of an ordinary module'\n" for line in range(100))


def cpu() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


class Meter:
    """Keeps the time of the checks apart. No request is under way while one runs."""

    def __init__(self) -> None:
        self.in_checks, execute = 0.0, Dispatcher.execute

        def metered(*arguments: Any) -> Any:
            began = cpu()
            try:
                return execute(*arguments)
            finally:
                self.in_checks += cpu() - began

        Dispatcher.execute = metered  # type: ignore[method-assign,assignment]

    def beyond_checks(self, work: Callable[[], str | None], expected: str) -> float:
        began = cpu() - self.in_checks
        if (outcome := work()) != expected:
            raise SystemExit(f"The job came to {outcome}, and not to {expected}.")
        return cpu() - self.in_checks - began


def measure(count: int, folder: Path) -> list[object]:
    """The budget ends the job before its last request, so that a resume has the most to replay."""
    module = f"# OLD\n{_PADDING}\n\ndef following(n):\n    return n + 1\n"
    files = {f"lib/m{n}.py": f"{module}# {n}\n" for n in range(count)}
    tools = {"author.py": AUTHOR, "check.py": CHECK, "landing.toml": POLICY % (count + 5)}
    scratch, meter = Scratch(folder, files | tools), Meter()
    with scratch.init() as lane:
        whole = meter.beyond_checks(lambda: commands.refactor(lane, SPEC).run().reason, "budget")
        resume = meter.beyond_checks(lambda: commands.resume(lane, 1).run().reason, "budget")
        (scratch.path / "landing.toml").write_text(POLICY % (count + 6))
        scratch.git("commit", "-qam", "Allow the last request")
        whole += meter.beyond_checks(lambda: commands.resume(lane, 1).run().state, "done")
    converted = scratch.git("grep", "-l", "# NEW", "landing-job-1", "--", "lib").split()
    assert len(converted) == count
    peak = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    times = (f"{whole:.1f} s", f"{whole / count:.3f} s", f"{meter.in_checks:.1f} s")
    return [count, *times, f"{int(peak) // 1024} MB", f"{resume:.2f} s"]


def main() -> None:
    if counts := sys.argv[1:]:
        with tempfile.TemporaryDirectory() as folder:
            print(json.dumps(measure(int(counts[0]), Path(folder))))
        return
    # A process for each, so that each has its own peak of memory.
    runs = (call(sys.executable, "-m", __spec__.name, n, cwd=Path.cwd()) for n in ("50", "500"))
    header = ("Files", "Beyond checks", "A file", "Checks", "Memory", "A resume")
    print_table(header, map(json.loads, runs))


if __name__ == "__main__":
    main()
