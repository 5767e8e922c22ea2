"""Berth picks a host for each server, books the capacity, and says why."""
