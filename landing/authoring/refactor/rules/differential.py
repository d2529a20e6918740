"""A differential's whole result, carried in its log, and how two of them differ."""

import difflib
import re

from deploy.model.text import clipped
from deploy.runtime.steps import Command, argv, spelled
from landing.authoring.refactor.rules.conversion import Error

_NO_OUTPUT = "[no output to compare] "
_MARK = "landing-differential"
# Only the log comes back from a sandbox or a worker. It masks passwords, hence the checksum.
# The command writes to pipes, since it would empty a file by opening /dev/stderr.
_FRAMED = rf"""
keep() {{ head -c 8000000 | LC_ALL=C sed "s/$here/./g" >"$kept.$1"; }}
kept=$TMPDIR/{_MARK} here=$(printf %s "$PWD" | LC_ALL=C sed 's/[][\\/.*^$]/\\&/g')
{{ {{ ("$@"); echo $? >"$kept.exit"; }} 2>&1 >&3 3>&- | keep err; }} 3>&1 | keep out
echo {_MARK}; cat "$kept.out" && printf '\n[stderr]\n' && cat "$kept.err" &&
printf '\n[cksum %s]\n[exit %s]\n' "$(cat "$kept.out" "$kept.err" | cksum)" "$(cat "$kept.exit")"
"""
_FRAME = re.compile(rf"(?ms)^{_MARK}\n(.*\n\[exit \d+\]\n)")
_CHECKSUM = re.compile(r"\[cksum [\d ]+\]\n(?=.*\n\Z)")
_MISSING = re.compile(
    r"(?m)^(?:\S*python[\d.]*: (?:can't open|No module named)|ModuleNotFoundError: "
    r"|Error.*: Cannot find (?:module|package) |\S*sh: \d+: cannot open )"
)
_MOST_LINES, _LONGEST_LINE = 1000, 300


def framed(command: Command) -> Command:
    return ("/bin/sh", "-c", _FRAMED, "sh", *argv(command))


def output_in(log: str) -> str | None:
    return frame[1] if (frame := _FRAME.search(log)) else None


def no_output(why: str) -> str:
    return _NO_OUTPUT + why


def ending(output: str) -> str:
    return output.splitlines()[-1].strip("[]")


def never_ran(output: str) -> bool:
    """Such a command would fail in the same way whatever became of the code."""
    if output.startswith(_NO_OUTPUT) or ending(output) in ("exit 126", "exit 127"):
        return True
    is_sound = ending(output) == "exit 0" and not output.startswith("\n[stderr]\n")
    return not is_sound and bool(_MISSING.search(output))


def shown(output: str) -> str:
    return _CHECKSUM.sub("", output)


def difference(command: Command, baseline: str, converted: str) -> Error:
    old, new = shown(baseline), shown(converted)
    how = clipped(_diff(old, new), 3000) or "It is in a password or a token, which is masked."
    return Error(
        text=f"`{spelled(command)}` differs from the baseline:\n{how}",
        outputs=f"[baseline]\n{old}\n[converted]\n{new}",
    )


def _diff(old: str, new: str) -> str:
    """Of the part where they begin to differ, since difflib's time grows with the square."""
    pairs = enumerate(zip(old, new, strict=False))
    start = max(0, next((at for at, (a, b) in pairs if a != b), 0) - _LONGEST_LINE // 2)
    before, after = (
        [clipped(line, _LONGEST_LINE) for line in side[start:].split("\n")[:_MOST_LINES]]
        for side in (old, new)
    )
    lines = difflib.unified_diff(before, after, "baseline", "now", n=1, lineterm="")
    return "\n".join("@@" if line.startswith("@@") else line for line in lines)
