"""The recorder. It runs in the project's Python, 3.8 or later, on the standard library alone.

What it sees are *facts*, strings of the form `kind:subject`, with paths relative to the tree:

    ran:PATH:NAME    a function ran                open:PATH     a file was read
    got:PATH:NAME    a module was asked a name     borrow:PATH   ... by a library, which may keep it
    scan:PATH        ... or all of its names       config:PATH   ... by pytest or coverage
    top:PATH         a module's top level ran      touch:PATH    ... by anyone; `*` for any asset
    whole:PATH       code ran without probes       list:PATH     a folder was listed
    source:PATH      tests were sought in it       stat:PATH     a path was looked at
    unloadable:PATH  its import raised             name:NAME     a top-level module was sought
    blind:WHY        something went unseen         seek:PATH     ... or one in a known folder
    program:WHY      a program ran, and was seen   failed:       a test or its collection failed
    by:PATH          a test file left this work    stale:        the facts are not known

A *subject* is a fact that stands for other facts, so a recording is a graph:

    test:PATH::NAME  one test                      load:PATH     the import of a module
    file:PATH        the tests yet to be found     together:PATH tests that cannot be parted
    left:PATH:NAME   what ran to change some state that outlived a test

Those in `LOCAL` are work that is shared within one process, and carry its mark.

Tests mock `open`, `os` and `time` and count the calls, so hooks use names bound at start-up.
"""

INTO = "LANDING_RECORD_INTO"
ROOT = "LANDING_RECORD_ROOT"
INSIDE = "LANDING_RECORD_CHILD"
PLUGIN = "_landing_recorder.plugin"
MAIN = "__main__"
"""What a module does only when it is run as a program counts as a function of this name."""
UNWATCHED = "node_modules"
"""Folders of this name are too many to watch."""
FAILED, STALE = "failed:", "stale:"
LOCAL = (
    *("session:", "collect:", "segment:", "fixture:", "child:"),
    *("wrote:", "state:", "work:", "setting:"),
)
