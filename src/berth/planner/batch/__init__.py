"""Packing requests that are all known in advance."""
