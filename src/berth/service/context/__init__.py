"""What every use case needs: the store, the caller, and the limits on a request."""
