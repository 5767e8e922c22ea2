"""HTTP dialects. Each one only translates to and from the service."""
