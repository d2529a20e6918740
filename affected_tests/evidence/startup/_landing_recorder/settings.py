"""Settings of the whole process. Once one has changed, any later test may feel it."""

from __future__ import annotations

from _locale import LC_ALL, setlocale
from collections.abc import Callable, Iterator
from os import getcwd
from sys import getrecursionlimit, modules
from types import ModuleType
from typing import Any

from .heap import same


def _loggers(logging: Any) -> object:
    def is_ours(handler: object) -> bool:
        kind = type(handler)
        return kind is not logging.NullHandler and not kind.__module__.startswith("_pytest")

    made = list(logging.root.manager.loggerDict.values())
    loggers = [logging.root, *(each for each in made if isinstance(each, logging.Logger))]
    states = {
        each.name: (
            (each.level, each.disabled, not each.propagate, len(each.filters)),
            [(id(it), it.level, id(it.formatter)) for it in each.handlers if is_ours(it)],
        )
        for each in loggers
    }
    changed = {name: state for name, state in states.items() if any(state[0]) or state[1]}
    return logging.root.manager.disable, changed


def _sinks(loguru: Any) -> object:
    core = loguru.logger._core
    return list(core.handlers), [each for each in core.activation_list if not each[1]]


def _precision(decimal: Any) -> object:
    context = decimal.getcontext()
    return context.prec, context.rounding, dict(context.traps)


def _stubs(_: Any) -> object:
    """What stands in `sys.modules` with no file behind it. Runs none of its code."""
    now = modules.copy()
    if not same(list(now.values()), _last[0]):  # after most tests it is, and that is quick to see
        stubs = (
            (name, id(it))
            for name, it in now.items()
            if not issubclass(type(it), ModuleType) or _variables(it).get("__spec__") is None
        )
        _last[:] = list(now.values()), dict(stubs)
    return _last[1]


_last: list[Any] = [[], {}]
"""The modules when `_stubs` last looked, and what it found."""
_variables = vars(ModuleType)["__dict__"].__get__
_LOGGING = (
    "basicConfig dictConfig fileConfig setLevel addHandler removeHandler setFormatter addFilter"
    " removeFilter propagate logging.disable"
    " getLogger.handlers logger.handlers root.handlers getLogger.disabled logger.disabled"
)
# For each module: how to read its settings, and the names by which code changes them.
# Dots join names that it must use together.
_SETTINGS: dict[str, tuple[Callable[[Any], object], str]] = {
    "logging": (_loggers, _LOGGING),
    "loguru": (_sinks, "logger.add logger.remove logger.configure logger.enable logger.disable"),
    "importlib": (_stubs, "sys.modules"),
    "decimal": (_precision, "getcontext setcontext"),
    "socket": (lambda socket: socket.getdefaulttimeout(), "setdefaulttimeout"),
    "time": (lambda time: time.tzname, "tzset"),
    "os": (lambda _: getcwd(), "chdir"),
    "sys": (lambda _: (getrecursionlimit(), setlocale(LC_ALL)), "setrecursionlimit setlocale"),
}


class Settings:
    def __init__(self) -> None:
        self._seen = {name: _read(name) for name in _SETTINGS}

    def changes(self) -> Iterator[tuple[str, list[str]]]:
        """Yield each module whose settings differ from last time, with the names that set them."""
        for name, (_, setters) in _SETTINGS.items():
            before, self._seen[name] = self._seen[name], _read(name)
            if before != self._seen[name]:
                yield name, setters.split()


def _read(name: str) -> object:
    try:
        return _SETTINGS[name][0](modules[name])
    except Exception:  # it is not loaded, or a test has put something else in its place
        return None
