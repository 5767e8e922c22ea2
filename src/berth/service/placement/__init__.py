"""The use cases behind Placement's API. Each reads a Fleet or edits through a Transaction.

Their messages are Placement's own, since clients match on them.
"""
