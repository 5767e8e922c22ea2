"""Pure decisions: filter, rank, book and explain."""
