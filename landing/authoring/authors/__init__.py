"""Who answers requests: the calling agent, a command or a model. Each only returns text."""
