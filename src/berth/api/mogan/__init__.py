"""Mogan's API for bare metal, under /v1."""
