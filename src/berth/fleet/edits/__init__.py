"""Changes to a fleet, as functions of a Transaction. They know nothing of who asks."""
