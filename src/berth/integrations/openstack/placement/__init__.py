"""Copy the contents of one Placement API to another, over HTTP."""
