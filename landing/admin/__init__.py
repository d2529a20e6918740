"""Upkeep of the lane's home."""
