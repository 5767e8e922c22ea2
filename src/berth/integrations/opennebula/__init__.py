"""Deciding for OpenNebula: as its scheduler driver (7.x) and its external scheduler (6.8, 6.10)."""
