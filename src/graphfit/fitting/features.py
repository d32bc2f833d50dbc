"""The lifts that have explicit features. They define the models, so they are plain NumPy."""

import numpy as np

from graphfit.core.arrays import Floats

SPHERES = ("sphere", "centered-sphere")


def centred(points: Floats) -> Floats:
    """The points less their mean. A constant column becomes exactly 0."""
    steps = points - points[0]
    return steps - steps.mean(axis=0)


def lifted(points: Floats, lift: str | None, radius: float) -> Floats:
    """The features that a graph of distinct `points` reconstructs, under any lift but a kernel."""
    if lift in SPHERES:
        return onto_sphere(centred(points), radius, centre=lift == "centered-sphere")
    if lift == "plane":
        return np.column_stack([centred(points), np.full(len(points), radius)])
    return points


def onto_sphere(points: Floats, radius: float, *, centre: bool) -> Floats:
    """Project points stereographically onto a sphere that touches their plane at its origin.

    With `centre`, follow with the conformal map that moves their centre of mass to the origin.
    """
    scaled = points / (2 * radius)
    squares = np.einsum("ij,ij->i", scaled, scaled)[:, None]
    directions = np.hstack([2 * scaled, squares - 1]) / (squares + 1)
    return radius * (_centre_mass(directions) if centre else directions)


def _centre_mass(directions: Floats) -> Floats:
    """Newton's method on the conformal barycentre, which exists for 3 or more distinct points."""
    identity = np.eye(directions.shape[1])
    for _ in range(200):
        mean = directions.mean(axis=0)
        if np.abs(mean).max() < 1e-13:
            break
        curvature = identity - directions.T @ directions / len(directions)
        pole = np.linalg.lstsq(2 * curvature, mean)[0]
        pole /= max(1.0, 4 * float(np.linalg.norm(pole)))
        away = directions - pole
        directions = (1 - pole @ pole) * away / np.einsum("ij,ij->i", away, away)[:, None] - pole
    return directions
