"""NUMA nodes in a fleet: what is left of them, fitting a guest, and keeping its pins."""
