"""From a CPU's feature flags to traits. No I/O: callers hand in the text."""
