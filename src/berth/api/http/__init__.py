"""What all dialects share: routing, authentication, bodies, health and metrics."""
