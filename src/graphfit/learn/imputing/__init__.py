"""Filling the gaps of every column of a table at once."""
