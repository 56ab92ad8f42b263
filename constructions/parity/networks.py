"""The interpolants of parity as networks, with every unit written out."""

from constructions.parity.sums import (
    average_sum,
    optimal_sum,
    random_draws,
    ridge_sum,
    subsample_sum,
)
from verify import Network, construction


@construction
def average(d: int = 6) -> Network:
    """The sum of all 2^d sawtooths over C(d, m): parity, with R-norm of order d."""
    return average_sum(d).network()


@construction
def ridge(d: int = 6) -> Network:
    """Parity as a zigzag in x1 + ... + xd, with d units."""
    return ridge_sum(d).network()


@construction
def optimal(d: int = 6) -> Network:
    """The interpolant of parity with the least R-norm."""
    return optimal_sum(d).network()


@construction
def subsampled(d: int = 8, k: int = 120, seed: int = 0) -> Network:
    """The average of k random sawtooths, scaled to have parity as its mean."""
    return subsample_sum(d, random_draws(d, k, seed)).network()
