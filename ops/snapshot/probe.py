"""Prints what only the release's own interpreter can tell: commands, events and Python names.

It is run there as a script, and names no module that a release may move.
"""

import importlib
import inspect
import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from unittest import mock

import click
from pydantic import BaseModel

import landing.wiring  # noqa: F401  It imports every event.
import landing_launcher
from eventstore import Event

_PUBLIC = ("landing.api", "affected_tests")
_NOT_CONSTRUCTED = ("Client", "Tree")
Items = Iterator[tuple[str, list[str]]]


def _root_command() -> click.Command:
    with (
        mock.patch.object(click.Command, "main", autospec=True, side_effect=SystemExit) as main,
        suppress(SystemExit),
    ):
        landing_launcher.main()
    root: click.Command = main.call_args.args[0]
    return root


def _commands(command: click.Command, name: str) -> Items:
    items = []
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    for each in command.params:
        names = [*each.opts, *each.secondary_opts]
        if isinstance(each, click.Argument):
            names = [f"argument {arguments.index(each) + 1}"]
        kinds = ["flag" if getattr(each, "is_flag", False) else "string"]
        if isinstance(each.type, click.Choice):
            kinds = [json.dumps(choice) for choice in each.type.choices]
        items += [f"{spelling}: {kind}" for spelling in names for kind in kinds]
        items += [f"needs {names[0]}"] * each.required
    yield name, items
    if isinstance(command, click.Group):
        context = click.Context(command)
        for word in command.list_commands(context):
            if found := command.get_command(context, word):
                yield from _commands(found, f"{name} {word}")


def _parameters(function: Any) -> list[str]:
    items = []
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    for index, each in enumerate(parameters, 1):
        if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY):
            items += [each.name, *[f"needs {each.name}"] * (each.default is each.empty)]
        if each.kind in (each.POSITIONAL_OR_KEYWORD, each.POSITIONAL_ONLY):
            items.append(f"{each.name}: position {index}")
    return items


def _python(name: str, thing: Any) -> Items:
    if not inspect.isclass(thing):
        yield name, _parameters(thing) if callable(thing) else []
        return
    ours = [kind for kind in thing.__mro__ if kind.__module__.split(".")[0] == name.split(".")[0]]
    members = {key for kind in ours for key in vars(kind) if not key.startswith(("_", "model_"))}
    if issubclass(thing, BaseModel):  # A view is only read.
        members = {key for key in members if isinstance(getattr(thing, key), property)}
    members |= {"__enter__"} & set(dir(thing))
    items = [f".{member}" for member in members]
    if issubclass(thing, Exception):
        items += [f"is a {base.__name__}" for base in thing.__mro__[1:-2]]
    if not issubclass(thing, BaseModel) and thing.__name__ not in _NOT_CONSTRUCTED:
        items += _parameters(thing)
    yield name, items
    for member in members:
        if inspect.isfunction(method := getattr(thing, member)):
            yield f"{name}.{member}", _parameters(method)


def _events(base: type[Event]) -> Iterator[type[Event]]:
    for kind in base.__subclasses__():
        yield from [kind] * hasattr(kind, "type")
        yield from _events(kind)


def main() -> None:
    names: dict[str, Any] = {}
    for module in map(importlib.import_module, _PUBLIC):
        names |= {f"{module.__name__}.{name}": getattr(module, name) for name in module.__all__}
    views = {k: v for k, v in names.items() if inspect.isclass(v) and issubclass(v, BaseModel)}
    found = {
        "commands": dict(_commands(_root_command(), "landing")),
        "python": dict(item for name, thing in names.items() for item in _python(name, thing)),
        "views": {name: view.model_json_schema(by_alias=False) for name, view in views.items()},
        "events": {e.type: e.model_json_schema(mode="serialization") for e in _events(Event)},
        "source": landing_launcher.__file__,
    }
    print(json.dumps(found))


if __name__ == "__main__":
    main()
