"""Checks that give a score, which is held to the best that trunk has had."""
