"""`landing.toml` and the classes of path. Nothing here does I/O."""
