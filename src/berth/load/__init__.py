"""Measured load: readings, their hourly history, and forecasts from it. It does no I/O."""
