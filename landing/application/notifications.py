"""Telling the policy's notify command of each rejection, hold and rollback."""

from landing.application.chores import Chore


class Notifier(Chore):
    def tick(self, trunk: str, idle: bool) -> bool:
        return False
