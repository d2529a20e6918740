"""The two ways of answering: one JSON document, or text that is safe on a terminal."""

import json
import re
from collections.abc import Callable
from typing import Any, TypeVar

import click

_Command = TypeVar("_Command", bound=Callable[..., Any])
# Control characters but tab and newline, the marks that reorder text, and undecodable bytes.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def json_option(command: _Command) -> _Command:
    return click.option("--json", "as_json", is_flag=True, help="Answer with JSON.")(command)


def emit(document: object) -> None:
    """Print a model, or plain values that may hold models, as one line of JSON."""
    click.echo(json.dumps(document, default=_plain))


def printable(text: str) -> str:
    """Someone else's text, with whatever a terminal would act on written out."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n").replace("\t", " ")


def say(text: str, err: bool = False) -> None:
    click.echo(printable(text), err=err)


def report(document: object, text: str, as_json: bool) -> None:
    if as_json:
        emit(document)
    else:
        say(text)


def _plain(value: object) -> object:
    from eventstore import codec  # here, so that `affected` need not load the store

    return codec.plain(value)
