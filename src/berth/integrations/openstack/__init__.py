"""Berth as a client of a running OpenStack."""
