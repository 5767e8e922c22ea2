"""The findings of `berth report`: what is wrong with a fleet, and the command that mends it."""
