"""Use cases of the Nova and Mogan dialects, which deal in records and not in views."""
