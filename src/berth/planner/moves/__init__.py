"""Plans that move running servers."""
