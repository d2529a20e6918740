"""How to know what `landing live` puts in a checkout for the time being."""

MARK = "landing-live"
PATTERN = f'{MARK}:(begin|end)|data-{MARK}="[0-9]'
"""For git and for Python alike."""
