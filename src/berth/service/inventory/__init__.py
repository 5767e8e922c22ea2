"""Use cases for hosts, aggregates and flavors."""
