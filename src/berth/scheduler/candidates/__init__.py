"""Allocation candidates: every way to serve a query, rather than the best one.

filters   which providers could fill each slot, for the whole fleet at once
shapes    hosts that look alike to this query, so that each kind is solved once
solver    the ways to fill the slots on one kind of host, lazily
search    deals those out across hosts until the limit is reached
"""
