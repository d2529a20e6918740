"""Choose pytest files from what they were seen to use, and leave the rest to the graph.

`recording` runs beside pytest, `cache` keeps what it saw, and `choice` selects from that.
Nothing is imported here, so a worker that only records loads no parser.
"""
