"""The dashboard: static files that call the native API, with no build step."""
