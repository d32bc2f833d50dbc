"""METIS and KaHIP, given only input that they are known to survive."""

from importlib import import_module
from typing import Any

import numpy as np

from graphfit.core.arrays import Integers
from graphfit.partitioning.network import Capacity, Network, whole_weights

# Both add weights up in 32-bit integers on some platforms.
_WEIGHT_TOTAL = 2**29
# With fewer vertices than this to a part, METIS can leave one empty and print to standard output.
_LEAST_PART_SIZE = 4
_SEPARATOR_TRIALS = 3


def is_installed(library: str) -> bool:
    """Whether a library imports. PyMetis has no wheels for Windows or ARM Linux."""
    try:
        import_module(library)
    except ImportError:
        return False
    return True


def suits_libraries(network: Network, capacity: Capacity) -> bool:
    """Whether there are edges to cut, and enough vertices for each part."""
    return len(network.indices) > 0 and network.n_vertices >= _LEAST_PART_SIZE * capacity.n_parts


def _metis_graph(indptr: Integers, indices: Integers) -> Any:
    import pymetis

    index_type = pymetis.zero_copy_dtype()
    return pymetis.CSRAdjacency(indptr.astype(index_type), indices.astype(index_type))


def metis_labels(network: Network, capacity: Capacity, imbalance: float, seed: int) -> Integers:
    """METIS's k-way partition, which may miss the balance bound. Seed 0 is METIS's default."""
    import pymetis

    index_type = pymetis.zero_copy_dtype()
    result = pymetis.part_graph(
        capacity.n_parts,
        _metis_graph(network.indptr, network.indices),
        vweights=_vertex_weights(network, capacity).astype(index_type),
        eweights=whole_weights(network.edge_weights, _WEIGHT_TOTAL).astype(index_type),
        recursive=False,
        options=pymetis.Options(ufactor=max(1, round(1000 * imbalance)), seed=seed or -1),
    )
    return np.asarray(result.vertex_part, dtype=np.int32)


def metis_order(indptr: Integers, indices: Integers) -> Integers:
    """METIS's nested dissection of a graph that has edges."""
    import pymetis

    options = pymetis.Options(nseps=_SEPARATOR_TRIALS)
    order = pymetis.nested_dissection(_metis_graph(indptr, indices), options=options)[0]
    return np.asarray(order, dtype=np.intp)


def kahip_labels(network: Network, capacity: Capacity, imbalance: float, seed: int) -> Integers:
    """The partition of KaHIP's strong mode, which may miss the balance bound."""
    import kahip

    _, labels = kahip.kaffpa(
        _vertex_weights(network, capacity).tolist(),
        network.indptr.tolist(),
        whole_weights(network.edge_weights, _WEIGHT_TOTAL).tolist(),
        network.indices.tolist(),
        capacity.n_parts,
        max(imbalance, 0.01),
        True,  # print nothing
        seed,
        2,  # the strong mode
    )
    return np.asarray(labels, dtype=np.int32)


def _vertex_weights(network: Network, capacity: Capacity) -> Integers:
    """Whole weights, with the heaviest lowered until none is most of a part."""
    weights = whole_weights(network.vertex_weights, _WEIGHT_TOTAL)
    while weights.max() > (most := max(1, weights.sum() // (2 * capacity.n_parts))):
        weights = np.minimum(weights, max(1, most * 9 // 10))
    return weights
