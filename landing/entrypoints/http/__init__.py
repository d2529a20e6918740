"""The HTTP door: the API and the page."""
