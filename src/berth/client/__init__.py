"""A client for the native API."""

from berth.client.client import Client

__all__ = ["Client"]
