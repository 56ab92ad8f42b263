"""What a user can do about a goal that stays undecided."""

from verify.kernel.balls import INFINITY
from verify.search.attempt import Attempt
from verify.search.dense.shape import looks_dense

_DEEP = 6  # layers


def advice(attempt: Attempt) -> str:
    problem, net = attempt.problem, attempt.problem.network
    if attempt.decided or net.depth < _DEEP or looks_dense(net):
        return ""
    if not problem.is_extremum:
        if attempt.is_late:
            return "this norm visits every cell that does not merge, so try fewer layers"
        return ""
    # Composition bounds the distance from a formula, and only from above.
    if attempt.within_bound(-INFINITY) and net.origin is None and isinstance(problem.target, tuple):
        return "if parts of the network approximate polynomials, mark them with block(...)"
    return ""
