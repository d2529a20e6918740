"""The `landing` command. Each subcommand is imported only when it is called."""

import gc
import importlib
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

import click

from landing.entrypoints.cli.context import Context
from landing.entrypoints.cli.failures import explain
from landing.entrypoints.cli.index import COMMANDS, SECTIONS


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in COMMANDS:
            return None
        # Nothing that an import makes is garbage, and looking for some costs a tenth of start-up.
        gc.disable()
        try:
            module = importlib.import_module(f"{__name__}.{COMMANDS[name].module}")
        finally:
            gc.freeze()
            gc.enable()
        found = (each for each in vars(module).values() if isinstance(each, click.Command))
        return next(command for command in found if command.name == name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(each.name, each.summary) for each in commands])


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "-C",
    "directory",
    type=click.Path(path_type=Path, file_okay=False),
    metavar="DIR",
    help="The repository, or any folder in it. Default: LANDING_REPO, else the working directory.",
)
@click.version_option(package_name="landing-lane")
@click.pass_context
def cli(ctx: click.Context, directory: Path | None) -> None:
    """Take a change from a git branch to the running process."""
    ctx.obj = Context(directory, ctx)


def run(arguments: Sequence[str]) -> int:
    """Run one command line, and return its exit code."""
    try:
        code: Any = cli.main(list(arguments), prog_name="landing", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as nothing_asked:
        nothing_asked.show()
        return nothing_asked.exit_code
    except click.Abort:
        return 130
    except Exception as error:
        if os.environ.get("LANDING_DEBUG"):
            raise
        return explain(error, as_json="--json" in arguments)
    return code if isinstance(code, int) else 0


def main() -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    # Most commands are brief, and what their imports make is not garbage: do not keep searching it.
    gc.set_threshold(50_000)
    code = run(sys.argv[1:])
    gc.freeze()
    sys.exit(code)
