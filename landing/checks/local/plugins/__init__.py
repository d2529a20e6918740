"""What the lane loads into each runner, to leave tests out from the inside.

They are copied beside choice.json, which holds absolute paths: `tests`, the chosen files;
`left_out`, the files to drop, or null to drop all but `tests`; `spared`, `bail` and `first`, as in
`Job`; `only`, the cases to run again; and `partial`, which says that a coverage threshold must not
judge the run. A plugin that sees such a threshold leaves a file called `threshold`.
"""
