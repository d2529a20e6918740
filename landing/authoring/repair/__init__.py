"""Repairing a landing that a check rejected."""
