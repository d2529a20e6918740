"""Whoever writes a change."""
