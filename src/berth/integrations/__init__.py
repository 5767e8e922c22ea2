"""Berth at work with other systems."""
