"""Changing many files, and keeping their behaviour."""
