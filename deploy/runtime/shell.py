"""Having a string's last command take the shell's place, and so its pid."""

import re

from deploy.runtime.steps import Command

_WORD = r"""(?:[^\s'"\\;&|()`<#]|\\.|'[^']*'|"(?:[^"\\]|\\.)*"|(?<=>)&)++"""
_SIMPLE = rf"{_WORD}(?:[ \t]++{_WORD})*+"
_NOT_A_PROGRAM = r"(?:exec|command|eval|wait|exit|done|fi|[.}!])(?!\S)"
_LIST = re.compile(
    rf"(\s*+(?:{_SIMPLE}[ \t]*+(?:&&|;|\n)\s*+)*+(?:(?=\w+=){_WORD}[ \t]++)*+)"
    rf"((?!{_NOT_A_PROGRAM}){_SIMPLE})",
    re.DOTALL,
)


def in_place(command: Command) -> Command:
    """Put `exec` into `cd app && A=1 serve`. Anything less plain stays as it is."""
    found = _LIST.fullmatch(command.strip()) if isinstance(command, str) else None
    return f"{found[1]}exec {found[2]}" if found else command
