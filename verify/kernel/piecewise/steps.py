"""The fields that the steps of the exact rules share."""

from verify.kernel import limits
from verify.kernel.errors import Rejected
from verify.kernel.fields import Json, integer, items
from verify.kernel.graph import Graph
from verify.kernel.nodes import Relu
from verify.kernel.piecewise.merger import Effort
from verify.kernel.piecewise.stages import Assumptions
from verify.kernel.problem import Problem, Side

MOST_APART = 16


def read_assumptions(graph: Graph, step: Json) -> Assumptions:
    assumed = {}
    for name, active in (("active", True), ("inactive", False)):
        for entry in items(step.get(name, []), name):
            unit = integer(entry, name, 0, len(graph.nodes) - 1)
            if not isinstance(graph.nodes[unit], Relu) or unit in assumed:
                raise Rejected(f"node {unit} is not a ReLU unit, or is listed twice")
            assumed[unit] = active
    return assumed


def read_side(problem: Problem, step: Json) -> Side:
    output = integer(step["output"], "output", 0, problem.outputs - 1)
    side = Side(output, integer(step.get("sign", 1), "sign", -1, 1))
    if side not in problem.sides:
        raise Rejected(f"the norm {problem.norm} has no side of sign {side.sign}")
    return side


def read_digits(step: Json) -> int:
    return integer(step["digits"], "digits", 1, 4 * limits.DIGITS)


def read_effort(step: Json) -> Effort:
    """With a limit on cells, a damaged network that would not fold is rejected, not enumerated."""
    cells = integer(step["cells"], "cells", 1, 10**9) if "cells" in step else None
    apart = items(step.get("apart", []), "apart")
    if len(apart) > MOST_APART:
        raise Rejected(f"more than {MOST_APART} signs are shown apart")
    units = frozenset(integer(unit, "apart", 0, 10**9) for unit in apart)
    loose, pruned = (step.get(name) is True for name in ("loose", "pruned"))
    return Effort(read_digits(step), cells, units, loose, pruned)
