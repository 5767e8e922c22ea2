"""The scheduling part of Nova's API, and the identity and image calls that its clients need."""
