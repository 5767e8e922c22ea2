"""The fleet in memory, as columns, and the rules that every change to it must keep."""
