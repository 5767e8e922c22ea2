"""What is behind Placement's API. `use_cases` opens the store for the rules in the other modules.

Their messages are Placement's own, since clients match on them.
"""
