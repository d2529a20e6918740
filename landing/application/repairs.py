"""Handing a rejected landing to the policy's repair command."""

from landing.application.chores import Chore


class Repairer(Chore):
    def tick(self, trunk: str, idle: bool) -> bool:
        return False
