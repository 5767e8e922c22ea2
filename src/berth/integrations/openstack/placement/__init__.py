"""The Placement client, and copying the contents of one Placement API to another."""
