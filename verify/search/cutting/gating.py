"""Plans the rule `gates`."""

from verify.kernel.balls import INFINITY
from verify.kernel.cutting.gates import Gate, multiplied
from verify.kernel.errors import Inapplicable
from verify.kernel.formula import ZERO
from verify.kernel.graph import Graph, residuals_of
from verify.kernel.nodes import CONSTANT, Relu, Step, argument_of
from verify.search.attempt import Attempt
from verify.search.lemmas import lemma_for, upper_steps

_LEAST_GATES = 12  # fewer bits are listed


def gates_of(graph: Graph) -> dict[int, Gate]:
    """Guesses: the step with the largest weight in a ReLU's argument is its bit."""
    gates = {}
    for index, node in enumerate(graph.nodes):
        if type(node) is Relu:
            z = graph.opened(argument_of(node))
            if steps := [each for each in z if type(graph.nodes[each]) is Step]:
                size = z[step := max(steps, key=lambda each: abs(z[each]))]
                # A number in binary has that bit too, so only the constant tells the gate's size.
                is_binary = len(steps) > 1 and min(size, -z.get(CONSTANT, ZERO)) > 0
                gates[index] = Gate(step, -z[CONSTANT] if is_binary else size)
    return gates


def find_by_gates(attempt: Attempt) -> None:
    graph = attempt.ledger.shared(residuals_of).graph
    steps = sum(type(node) is Step for node in graph.nodes)
    if steps < _LEAST_GATES or not attempt.within_bound(-INFINITY):
        raise Inapplicable("")
    settle_gates(attempt, _LEAST_GATES)


def settle_gates(attempt: Attempt, least: int = 1) -> None:
    ledger = attempt.ledger
    if len(gates := gates_of(ledger.shared(residuals_of).graph)) < least:
        raise Inapplicable("")
    problem, count = multiplied(ledger, gates)
    if count < least:
        raise Inapplicable("")
    lemma = lemma_for(attempt, problem, attempt.goal)
    listed = [[index, gate.step, str(gate.size)] for index, gate in gates.items()]
    ledger.apply({"rule": "gates", "gates": listed, "lemma": upper_steps(lemma)})
    if lemma.witness is not None:
        attempt.offer(lemma.witness)
