"""Plans the rule `floors`."""

from gmpy2 import mpq

from verify.kernel.balls import INFINITY
from verify.kernel.cutting.floors import Relaxed, relaxed
from verify.kernel.errors import Inapplicable
from verify.kernel.formula import ONE, ZERO
from verify.kernel.graph import residuals_of
from verify.kernel.ledger import Point
from verify.kernel.nodes import Apply
from verify.search.attempt import Attempt
from verify.search.lemmas import lemma_for, upper_steps

_MOST_FLOORS = 64
_JUST_BELOW_ONE = 1 - mpq(1, 2**256)


def find_by_relaxing_floors(attempt: Attempt) -> None:
    """It bounds from above only, and is sharp where the steps are fine."""
    graph, roots = attempt.ledger.shared(residuals_of)
    cone = ((i, graph.nodes[i]) for i in graph.cone(index for root in roots for index in root))
    floors = [i for i, node in cone if isinstance(node, Apply) and node.function == "floor"]
    if not (0 < len(floors) <= _MOST_FLOORS and attempt.within_bound(-INFINITY)):
        raise Inapplicable("")
    wider = relaxed(attempt.ledger, floors)
    lemma = lemma_for(attempt, wider.problem, attempt.goal)
    attempt.ledger.apply({"rule": "floors", "nodes": floors, "lemma": upper_steps(lemma)})
    if lemma.witness is not None and attempt.problem.is_extremum:
        for steps in (ZERO, ONE, -ONE):
            attempt.offer(_on_the_grid(wider, lemma.witness, steps)[: len(graph.inputs)])


def _on_the_grid(wider: Relaxed, witness: Point, steps: mpq) -> Point:
    """With the same rests, where the floors are whole numbers close by."""
    point = list(witness)
    for j, each in wider.quantised.items():
        if isinstance(x := point[j - 1], mpq) and isinstance(rest := point[each.rest - 1], mpq):
            point[j - 1] = each.rounded(x) + (steps + min(rest, _JUST_BELOW_ONE)) / each.slope
    return tuple(point)
