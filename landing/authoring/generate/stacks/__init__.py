"""The stacks. Each is a folder here, with a `stack.toml` and a `starter/`."""

import tomllib
from pathlib import Path

from deploy.model.text import listed
from landing.authoring.generate.rules.app import Stack
from landing.errors import SetupError

DEFAULT = "next"
_HERE = Path(__file__).parent


def load(name: str) -> Stack:
    files = {file.parent.name: file for file in sorted(_HERE.glob("*/stack.toml"))}
    if name not in files:
        how = f"Give one of {', '.join(files)}."
        raise SetupError("unknown-stack", f"There is no stack {listed([name])}.", how)
    return Stack(name=name, **tomllib.loads(files[name].read_text("utf-8")))


def starter(stack: Stack) -> dict[str, str]:
    return texts_in(_HERE / stack.name / "starter")


def texts_in(folder: Path) -> dict[str, str]:
    files = filter(Path.is_file, sorted(folder.rglob("*")))
    return {file.relative_to(folder).as_posix(): file.read_text("utf-8") for file in files}
