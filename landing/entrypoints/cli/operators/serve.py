"""`landing serve` and `landing token`."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click

from landing.admin import tokens
from landing.entrypoints.cli.context import Context
from landing.entrypoints.terminal import emit, json_option, report, say
from landing.lane.context import Lane

if TYPE_CHECKING:
    from landing.entrypoints.http.server import WebServer

_Command = TypeVar("_Command", bound=Callable[..., Any])
_WEB_OPTIONS = (
    click.option(
        "--host",
        default="127.0.0.1",
        show_default=True,
        metavar="ADDRESS",
        help="Off loopback, reading needs a token too.",
    ),
    click.option(
        "--port",
        type=click.IntRange(0, 65535),
        default=7420,
        show_default=True,
        metavar="N",
        help="0 chooses a free one.",
    ),
    click.option("--private", is_flag=True, help="Ask every reader for a token, as off loopback."),
    click.option("--json", "as_json", is_flag=True, help="Print the address as JSON."),
)


def web_options(command: _Command) -> _Command:
    for option in reversed(_WEB_OPTIONS):
        command = option(command)
    return command


@click.command()
@web_options
@click.pass_obj
def serve(context: Context, host: str, port: int, private: bool, as_json: bool) -> None:
    """Serve the page and the HTTP API. The lane itself is run by `run` or `up`."""
    from landing.entrypoints.cli.signals import on_stop_signals
    from landing.entrypoints.http.server import WebServer

    web = WebServer(context.lane, host, port, private)
    with on_stop_signals(web.stop), web:
        announce(context.lane, web, as_json)
        web.serving.result()


def announce(lane: Lane, web: "WebServer", as_json: bool) -> None:
    """The operator's token goes only to a terminal, never to a log."""
    if sys.stderr.isatty():
        say(f"The page, signed in: {web.link(tokens.token(lane, 'operator'))}", err=True)
    else:
        say(f"The page is at {web.url}/ and `landing token operator` signs in.", err=True)
    if not web.on_loopback:
        say("Off loopback, plain HTTP shows tokens to the network. Put TLS in front.", err=True)
    if as_json:
        emit({"url": web.url})


@click.command()
@click.argument("role", type=click.Choice(tokens.ROLES))
@click.option("--rotate", is_flag=True, help="Make a new one. The old one stops working at once.")
@json_option
@click.pass_obj
def token(context: Context, role: tokens.Role, rotate: bool, as_json: bool) -> None:
    """Print a role's token for the HTTP API. An agent can read only the agent's."""
    secret = tokens.token(context.lane, role, rotate)
    report({"role": role, "token": secret}, secret, as_json)
