"""Berth's own API, under /berth/v1."""
