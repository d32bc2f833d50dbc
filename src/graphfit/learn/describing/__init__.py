"""Putting what was found about rows into the user's own columns, units and words."""
