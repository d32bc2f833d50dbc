"""Searches over pairs of points: neighbours, the scan of all pairs, and copies."""
