"""Frozen values and errors. No I/O, and nothing slow to import."""
