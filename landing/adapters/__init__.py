"""Git, processes and files: the edge where decisions meet the world."""
