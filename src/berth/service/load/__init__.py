"""Measured load: taking readings in, showing forecasts, and the records of the autopilot."""
