"""Running and restarting the process."""
