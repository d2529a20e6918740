"""Writing changes with a model. It proposes text; a pipeline decides, checks and remembers."""
