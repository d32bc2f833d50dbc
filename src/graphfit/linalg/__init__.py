"""Laplacians: their matrices, linear solves and eigenpairs."""
