"""Journals, metrics and health checks."""
