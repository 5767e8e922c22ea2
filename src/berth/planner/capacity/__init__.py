"""How many more servers fit, and whether a failure domain can be lost."""
