"""The errors that Placement's clients tell apart."""

from berth.model.errors import Conflict, Invalid, NotFound


class UnknownProvider(NotFound):
    def __init__(self, provider_id: str) -> None:
        super().__init__(f"No resource provider with uuid {provider_id} found")
        self.provider_id = provider_id


class UnknownClass(NotFound):
    def __init__(self, name: str) -> None:
        super().__init__(f"No such resource class {name}.")


class UnknownTrait(NotFound):
    def __init__(self, name: str) -> None:
        super().__init__(f"No such trait(s): {name}.")


class UnknownInventory(NotFound):
    def __init__(self, name: str) -> None:
        super().__init__(f"No inventory of class {name} found.")


class BadInventory(Invalid):
    """More is reserved than there is."""


class Duplicate(Conflict):
    pass


class HasChildren(Conflict):
    pass


class InUse(Conflict):
    pass
