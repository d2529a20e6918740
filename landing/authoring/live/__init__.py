"""`landing live`: variants of an element, compared in the running page."""
