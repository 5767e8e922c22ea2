"""The filters: which hosts may take a server."""
