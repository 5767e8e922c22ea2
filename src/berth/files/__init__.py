"""The files that users write: fleets and requests, as YAML, JSON or CSV."""
