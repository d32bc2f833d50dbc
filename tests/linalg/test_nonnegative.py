import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import nnls

from graphfit.linalg.nonnegative import nonnegative_minima


@given(st.integers(0, 999), st.integers(1, 30), st.integers(1, 40))
def test_matches_scipy(seed, size, rank):
    rng = np.random.default_rng(seed)
    ridge = np.broadcast_to(0.1 * np.eye(size), (8, size, size))
    systems = np.concatenate([rng.normal(size=(8, rank, size)) + rng.normal(), ridge], axis=1)
    targets = rng.normal(size=(8, rank + size))
    found = nonnegative_minima(systems.mT @ systems, np.einsum("nij,ni->nj", systems, targets))
    expected = [nnls(*problem)[0] for problem in zip(systems, targets, strict=True)]
    np.testing.assert_allclose(found, expected, atol=1e-8)
