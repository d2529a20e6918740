"""Choose pytest tests from what they were seen to use, and leave the rest to the graph.

`recording` runs beside pytest, `cache` keeps what it saw, `changes` holds that against another
tree with the help of `impact`, and `choice` selects.
Nothing is imported here, so a worker that only records loads no parser.
"""
