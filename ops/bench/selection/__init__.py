"""Benchmarks of test selection. Run `python -m ops.bench.selection --help`."""
