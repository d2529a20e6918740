"""Writing changes with a model."""
