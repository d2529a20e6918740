"""The deploy planner and the restart's protocol. Nothing here does I/O."""
