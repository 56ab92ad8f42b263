"""Independent answers to the questions that netproof decides. Nothing here imports `verify`.

An oracle takes a network file's object and a certificate's "claim" object, and returns a `Truth`.
`by_enumeration` visits every activation pattern in Fractions, `by_z3` asks a solver, and
`by_sampling` searches with floats and confirms with mpmath.
"""

from oracles.enumeration import by_enumeration
from oracles.program import INF, Program, Truth, Unsupported, contains, number, objective_at
from oracles.sampling import by_sampling
from oracles.solver import by_z3

__all__ = [
    "INF",
    "Program",
    "Truth",
    "Unsupported",
    "by_enumeration",
    "by_sampling",
    "by_z3",
    "contains",
    "number",
    "objective_at",
]
