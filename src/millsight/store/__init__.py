"""The results database and evidence files."""
