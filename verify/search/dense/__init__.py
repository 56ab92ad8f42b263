"""Engines for piecewise-linear networks that do not fold. NumPy loads only when one runs."""

from verify.kernel.errors import Inapplicable
from verify.search.attempt import Attempt
from verify.search.dense.shape import is_piecewise_linear, looks_dense
from verify.search.dense.structure import find_by_structure

__all__ = ["find_by_branching", "find_by_structure", "find_if_dense"]


def find_if_dense(attempt: Attempt) -> None:
    """Branch and bound, for a network that looks trained and so has no structure to use."""
    if not looks_dense(attempt.problem.network):
        raise Inapplicable("the network is not dense")
    find_by_branching(attempt)


def find_by_branching(attempt: Attempt) -> None:
    if not is_piecewise_linear(attempt.problem.network):
        raise Inapplicable("branch and bound needs a continuous piecewise-linear problem")
    from verify.search.dense.branching import branch_and_bound

    branch_and_bound(attempt)
