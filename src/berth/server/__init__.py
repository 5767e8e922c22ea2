"""Running the APIs as a server."""
