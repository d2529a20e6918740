"""The recorder. It runs in the project's Python, 3.8 or later, on the standard library alone.

What it sees are *facts*, strings of the form `kind:subject`, with paths relative to the tree:

    ran:PATH:NAME   a function ran              open:PATH     a file was read
    load:PATH       a module was imported       borrow:PATH   ... by a library, which may keep it
    whole:PATH      code ran without probes     config:PATH   ... by pytest or coverage
    name:NAME       a module name was sought    list:PATH     a folder was listed
    blind:WHY       something went unseen       stat:PATH     a path was looked at

`child:PID`, `fixture:NAME` and `wrote:PATH` stand for shared work, and are replaced by its facts.

Tests mock `open`, `os` and `time` and count the calls, so hooks use names bound at start-up.
"""

INTO = "LANDING_RECORD_INTO"
ROOT = "LANDING_RECORD_ROOT"
INSIDE = "LANDING_RECORD_CHILD"
PLUGIN = "_landing_recorder.plugin"
