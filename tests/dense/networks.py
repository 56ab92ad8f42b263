"""Seeded networks and domains for the tests of branch and bound."""

from itertools import pairwise

import numpy as np

from verify import Box, Network, layer
from verify.kernel.dense.matrices import matrices_of
from verify.kernel.ledger import Ledger


def trained(shape, seed, activation="relu", *, bias=0.3):
    """Float32 weights of the size that training starts from."""
    random = np.random.default_rng(seed)
    return Network.from_layers(
        layer(
            random.normal(0, (2 / before) ** 0.5, (after, before)).astype("f4"),
            random.normal(0, bias, after).astype("f4"),
            [activation if depth < len(shape) - 1 else "identity"] * after,
            slope="1/10",
        )
        for depth, (before, after) in enumerate(pairwise(shape), 1)
    )


def cube(inputs, low=-1, high=1):
    return Box(**{f"x{i}": (low, high) for i in range(inputs)})


def graph_for(quantity):
    return Ledger(quantity.problem).shared(matrices_of)


def never():
    """A tick that does not interrupt."""
