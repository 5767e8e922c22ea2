"""Stated limits on input. Each is well above real use; input past one is refused at once."""

MAX_AMOUNT = 2**31 - 1  # Placement's largest total or allocation.
MAX_NAME = 255
MAX_PROVIDER_NAME = 200

MAX_BODY_BYTES = 1 << 20
MAX_FLEET_BYTES = 64 << 20
MAX_REQUESTS_BYTES = 256 << 20
MAX_ALIAS_GROWTH = 200  # How many times its own size a YAML file may stand for.
MAX_NESTING = 32
MAX_TREE_DEPTH = 12

MAX_COUNT = 1_000
MAX_PARTS = 64
MAX_CLASSES = 64
MAX_CONDITIONS = 256
MAX_METADATA = 128
MAX_RULES = 8

PAGE_SIZE = 1_000
