"""The affine span of some points."""

import numpy as np

from graphfit.core.arrays import Floats

# A direction this much thinner than the widest holds rounding only, float32's included.
_THINNEST = 1e-6


def span_coordinates(points: Floats) -> Floats:
    """The points in a basis of their affine span, with about the same spread along each axis."""
    middle = np.abs(points - np.median(points, axis=0)).max(axis=1).argmin()
    offsets = points - points[middle]
    sizes = np.abs(offsets).max(axis=1, keepdims=True)
    # Far points are drawn in, or one outlier would make the rest look flat.
    drawn_in = offsets / np.maximum(sizes, np.median(sizes[sizes > 0]))
    _, spreads, axes = np.linalg.svd(drawn_in, full_matrices=False)
    kept = spreads > _THINNEST * spreads[0]
    return offsets @ (axes[kept].T / spreads[kept])
