"""The constants of trying a host, which the NumPy code and the kernel share."""

# Against the worth of a lost slot, which is 1.
ROOMY_HOST = 0.07  # More for each mean host's worth of slots that it is taken from.
LAST_SLOT = 4.0
MIX = 1.0
LEFT_OVER = 0.06  # For each mean host's worth that is free.

# These bound the work of a decision, however many different states the hosts are in.
MOST_HOSTS_TRIED = 256
MOST_PROVIDERS_TRIED = 4096
