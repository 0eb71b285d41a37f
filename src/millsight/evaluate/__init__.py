"""Metrics against truth or labels."""
