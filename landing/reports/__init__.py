"""Answers to questions. Nothing here appends an event."""
