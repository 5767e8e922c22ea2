"""What crosses the wire: the specs that users write, and the views and plans that they read."""
