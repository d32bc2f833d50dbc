"""Searching all pairs of points, tile by tile, with no n x n array."""
