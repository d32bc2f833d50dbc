"""Filling one column of a table, and what a person needs in order to review it."""
