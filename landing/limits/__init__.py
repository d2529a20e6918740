"""`[limits]`: how fast an agent that is left alone may change itself."""
