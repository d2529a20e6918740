"""Running a pipeline so that it can stop anywhere, and go on from there."""
