"""`landing demo`. Its agent is in ada/, named *.tmpl so that no tool takes it for our code."""
