"""Keeps what a release wrote and what it offered, for tests/stores. See docs/releasing.md."""
