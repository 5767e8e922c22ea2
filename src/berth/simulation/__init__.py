"""Replaying requests through the scheduler, with no server and no database."""
