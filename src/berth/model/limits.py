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
MAX_GROUPS = 8  # Of one server.
MAX_DEMAND_BYTES = 128 << 10  # Of one server's resources and conditions, as stored.
MAX_BOOKING_BYTES = 4 << 20  # Of those and the metadata, for all the servers of one request.

MAX_REQUESTS_UNDER_WAY = 256  # In one worker.

PAGE_SIZE = 1_000

MAX_QUERY_FIELDS = 1_000
MAX_REQUEST_GROUPS = 128
MAX_CANDIDATES = 100_000
MAX_CANDIDATE_SLOTS = 1_000_000  # Candidates times their slots, which bounds a reply's size.
MAX_DEAD_ENDS = 200_000  # Steps that one search may waste.
MAX_LEDGER_BYTES = 512 << 20
