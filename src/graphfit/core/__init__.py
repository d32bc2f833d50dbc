"""Graphs, their saved form, input checks and the search over pairs of points."""
