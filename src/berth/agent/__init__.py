"""The host agent. A driver of your own needs only the names exported here."""

from berth.agent.tree import Driver, Node, ProviderTree

__all__ = ["Driver", "Node", "ProviderTree"]
