"""Nova's meaning of a flavor and an image, as a Demand. Start at `flavors.nova_demand`.

What Nova reads from a host's aggregates is judged in `scheduler/filters/aggregates.py`.
"""
