"""Failure domains for a real Nova's groups. Keep this file empty: nova-scheduler imports it."""
