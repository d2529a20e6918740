"""`landing generate`: from a brief to a web app that builds and renders."""
