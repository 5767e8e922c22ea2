"""One module for each noun. A handler takes the request and the parts of its path."""
