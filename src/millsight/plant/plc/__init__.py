"""Signals in and results out: one table of tags, and a link for each protocol."""
