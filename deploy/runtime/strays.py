"""Lists, as a process exits, the modules that it loaded from the checkout or a copy of it.

This file is copied into each overlay and runs in the project's interpreter, which may be old.
"""

import atexit
import os
import sys


def watch(checkouts: "list[str]", exempt: "list[str]", copies: "list[str]") -> None:
    report = os.environ.get("LANDING_STRAY_IMPORTS")
    if report:
        atexit.register(_list_strays, report, _prefixes(checkouts), _prefixes(exempt), set(copies))


def _prefixes(folders: "list[str]") -> "tuple[str, ...]":
    return tuple(os.path.join(folder, "") for folder in folders)


def _list_strays(
    report: str, checkouts: "tuple[str, ...]", exempt: "tuple[str, ...]", copies: "set[str]"
) -> None:
    files = filter(None, map(_file_of, list(sys.modules.values())))
    strays = [
        file
        for file in files
        if file in copies or (file.startswith(checkouts) and not file.startswith(exempt))
    ]
    if strays:
        with open(report, "ab") as listing:
            listing.write(os.fsencode("".join(file + "\0" for file in strays)))


def _file_of(module: object) -> "str | None":
    try:
        # Going through the module's own attribute look-up would make a lazy one load.
        return os.path.normpath(str(object.__getattribute__(module, "__dict__")["__file__"]))
    except (AttributeError, KeyError, TypeError):
        return None
