"""Alarms and steering advice."""
