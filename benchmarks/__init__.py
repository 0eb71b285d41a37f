"""Benchmarks. Each module with a `run()` returns the Markdown of one block of figures in the docs."""
