"""Taking a repository on: `init`, `doctor` and `replay`."""
