"""Events, their folds, and the verification planner. Nothing here does I/O."""
