"""Starts the recorder in every Python of a recorded run, then the `sitecustomize` that it hides.

This folder is put on PYTHONPATH, so any Python may read this file: keep its syntax old.
"""

import os
import sys


def _start():  # type: () -> None
    import _landing_recorder.start  # type: ignore[import-not-found]

    _landing_recorder.start.start()


def _run_the_hidden_one():  # type: () -> None
    here = os.path.dirname(__file__)
    sys.path[:] = [folder for folder in sys.path if folder != here]
    ours = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if getattr(error, "name", __name__) != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, ours)


try:
    if "LANDING_RECORD_INTO" in os.environ and sys.hexversion >= 0x03080000:
        _start()
finally:
    _run_the_hidden_one()
