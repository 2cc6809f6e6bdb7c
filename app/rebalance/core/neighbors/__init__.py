"""Nearest neighbours: those of float64 brute force, with a lot for each query among equally near rows.

Inside `approximate.approximating`, large searches may miss a few.
"""

from rebalance.core.neighbors.ranking import Neighbors
from rebalance.core.neighbors.search import neighbors_among, neighbors_within

__all__ = ["Neighbors", "neighbors_among", "neighbors_within"]
