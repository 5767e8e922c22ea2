"""Use cases for servers and their groups."""
