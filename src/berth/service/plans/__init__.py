"""Use cases for plans and capacity."""
