"""Arrays and indexes derived from the records, so that a question about the fleet is cheap."""
