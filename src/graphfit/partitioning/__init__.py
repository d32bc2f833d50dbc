"""Splitting a graph into balanced parts, ordering it for factorisation and finding its groups."""

from graphfit.partitioning.community_search import Communities, communities
from graphfit.partitioning.connectivity import fiedler
from graphfit.partitioning.dissection import nested_dissection
from graphfit.partitioning.methods import Partition, partition

__all__ = ["Communities", "Partition", "communities", "fiedler", "nested_dissection", "partition"]
