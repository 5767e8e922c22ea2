"""Whether a request fits a host's providers, and how many such servers fit."""
