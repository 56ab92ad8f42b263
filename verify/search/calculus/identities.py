"""Where most of an error cancels by identities, hands on what is left."""

import time
from contextlib import suppress

from verify.kernel.calculus.identity import in_normal_form
from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.graph import residuals_of
from verify.kernel.ledger import Ledger
from verify.kernel.nodes import Apply, Linear, Product, Source
from verify.search.attempt import Attempt
from verify.search.calculus.probing import nearly_vanishes
from verify.search.lemmas import settled

_MOST_FUNCTIONS, _MOST_NODES, _MOST_FOR_A_POLYNOMIAL = 24, 200, 4000
_SHARE = 0.5  # of the time left


def _size(ledger: Ledger) -> tuple[int, int]:
    """The functions of an input in the error, and all of its nodes."""
    graph, roots = ledger.shared(residuals_of)
    cone = graph.cone(node for root in roots for node in root)
    varying = set(range(1, len(graph.inputs) + 1))
    for node in cone:
        if not varying.isdisjoint(graph.operands[node]):
            varying.add(node)
    return sum(isinstance(graph.nodes[node], Apply) for node in varying), len(cone)


def find_by_identities(attempt: Attempt) -> None:
    """On a bounded domain Taylor models follow the cancelling, unless next to nothing is left."""
    ledger = attempt.ledger
    graph = ledger.shared(residuals_of).graph
    # Products that are grouped in two ways, as when blocks have given way to their formulas.
    is_polynomial = all(isinstance(node, Source | Linear | Product) for node in graph.nodes)
    if len(graph.nodes) > (_MOST_FOR_A_POLYNOMIAL if is_polynomial else _MOST_NODES):
        raise Inapplicable("")
    (functions, nodes), spans = _size(ledger), ledger.problem.region.parts[0].spans
    is_wanted = 1 < functions <= _MOST_FUNCTIONS and (
        any(None in span for span in spans) or ledger.shared(nearly_vanishes)
    )
    is_wanted = is_wanted or (is_polynomial and ledger.shared(nearly_vanishes))
    for expanded in (0, 1) if is_wanted else ():
        with suppress(Rejected):
            problem = in_normal_form(ledger, expanded=bool(expanded))
            functions_left, nodes_left = _size(ledger.lemma(problem, []))
            if not nodes_left or (functions_left <= functions - 2 and nodes_left < nodes):
                seconds = max((attempt.deadline - time.monotonic()) * _SHARE, 0.01)
                sharpen = attempt.options.sharpen
                lemma = settled(attempt, problem, attempt.goal, seconds, sharpen=sharpen)
                steps = [entry.step for entry in lemma.entries]
                ledger.apply({"rule": "identity", "expanded": expanded, "lemma": steps})
                break
    if not attempt.decided:
        raise Inapplicable("")
