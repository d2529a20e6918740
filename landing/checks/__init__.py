"""Running one job on one commit. `run` is the way in."""
