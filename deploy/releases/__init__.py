"""Releases and shared state on disk."""
