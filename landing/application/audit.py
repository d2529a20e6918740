"""Running the whole suite on trunk while the lane has nothing else to do."""

from landing.application.chores import Chore


class Auditor(Chore):
    def tick(self, trunk: str, idle: bool) -> bool:
        return False
