import json

import numpy as np
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial.distance import pdist

from graphfit.prepare.reduction import Projection, fit_projection


def test_a_projection_of_full_rank_keeps_distances_and_survives_saving():
    matrix = sparse.random_array((40, 5000), density=0.01, rng=0, format="csr")
    projection = Projection.from_dict(json.loads(json.dumps(fit_projection(matrix).to_dict())))
    assert_allclose(pdist(projection.apply(matrix)), pdist(matrix.toarray()), rtol=1e-4)


def test_a_later_matrix_may_be_narrower_or_wider():
    projection = fit_projection(sparse.csr_array(np.diag([3.0, 2.0, 1.0])))
    assert_allclose(abs(projection.apply(sparse.csr_array([[0, 5.0]]))), [[0, 5, 0]], atol=1e-5)
    wider = sparse.csr_array([[0, 5.0, 0, 9.0]])
    assert_allclose(abs(projection.apply(wider)), [[0, 5, 0]], atol=1e-5)
