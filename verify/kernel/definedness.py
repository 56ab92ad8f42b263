"""Whether there is anything to prove: the domain has points, and the target a value at each."""

from dataclasses import replace

from verify.kernel.balls import INFINITY
from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.formula import ONE
from verify.kernel.graph import Graph
from verify.kernel.ledger import Ledger
from verify.kernel.problem import about

_INTERVAL_EVALUATION = {"rule": "taylor", "bits": 128, "moves": [["ranges"], ["end"]]}


def doubt_about(ledger: Ledger) -> str:
    """Which of the two is not shown, if any."""
    if not (ledger.has_points or ledger.shared(_has_cells)):
        return "the domain is not shown to have any point"
    # No rule gives a finite upper bound across a pole, whereas a lower bound may never have met it.
    if not (ledger.upper < INFINITY or ledger.shared(is_plainly_defined)):
        return "the target is not shown to be defined on the whole domain"
    return ""


def _has_cells(ledger: Ledger) -> bool:
    from verify.kernel.piecewise.polytope import cells_of

    try:
        return bool(cells_of(ledger.problem.region))  # which refuses an empty domain
    except Inapplicable:
        return False


def is_plainly_defined(ledger: Ledger) -> bool:
    problem = ledger.problem
    if not problem.may_be_undefined:
        return True
    # tanh of a node is bounded wherever the node is defined, even on an unbounded part.
    graph = Graph(problem.network.inputs, ledger.tick)
    problem.residuals(graph, graph.inputs)
    squashed = graph.subgraph([graph.apply("tanh", [{n: ONE}]) for n in graph.partial] or [{}])
    for part in problem.region.parts:
        lemma = Ledger(about(squashed, replace(problem.region, parts=(part,), strips=()), "max"))
        try:
            lemma.apply(_INTERVAL_EVALUATION)
        except Rejected:
            return False
        if lemma.upper == INFINITY:
            return False
    return True
