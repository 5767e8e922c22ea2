"""Running the APIs as a server."""

import os

# As `processor.share_one_heap`, for Granian's own allocator, which reads this as it is imported.
os.environ.setdefault("_RJEM_MALLOC_CONF", "narenas:1")
