"""A seeded soak: good and bad changes to a real agent, under a lane whose processes are killed."""
