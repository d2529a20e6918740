"""Keeping a sentence short, whatever it names."""

from collections.abc import Sequence


def listed(items: Sequence[object], most: int = 3) -> str:
    """Name the first few, and count the rest."""
    named = ", ".join(clipped(str(item), 160) for item in items[:most])
    return named if len(items) <= most else f"{named} and {len(items) - most} more"


def clipped(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"
