"""Runs checks in scratch trees on this machine. `local.LocalExecutor` is the way in."""
