"""Partial derivatives, as further forms of the same graph.

They are right almost everywhere along each line on which the function is continuous. The derivative
of a jump is an `impulse`: 0 on a cell that the jump does not cross, and undefined otherwise.
"""

from gmpy2 import mpq

from verify.kernel.formula import ONE
from verify.kernel.smooth.graph import Form, Graph, Node, combination, negated

_NOTHING, _UNIT = Form(()), Form((), ONE)


class Derivatives:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._known: dict[int, dict[int, Form]] = {}

    def of(self, form: int, axis: int) -> int:
        graph, known = self._graph, self._known.setdefault(axis, {axis: _UNIT})

        def chained(number: int) -> Form:
            return combination((weight, known[node]) for node, weight in graph.forms[number].terms)

        for number in graph.ancestors(form):
            if number not in known:
                node = graph.nodes[number]
                inner = list(map(chained, node.args))
                moves = any(each != _NOTHING for each in inner)
                known[number] = self._of_node(number, node, inner) if moves else _NOTHING
        return graph.number(chained(form))

    def _of_node(self, number: int, node: Node, inner: list[Form]) -> Form:
        graph, value = self._graph, Form(((number, ONE),))
        times, args = graph.times, [graph.forms[arg] for arg in node.args]
        if node.op == "*":
            return graph.apply("+", [times(args[0], inner[1]), times(args[1], inner[0])])
        if node.op == "^":
            lowered = graph.power(args[0], combination([(ONE, args[1])], -ONE))
            total = times(times(args[1], lowered), inner[0])
            if inner[1] == _NOTHING:
                return total
            growth = times(value, graph.node("log", args[0]))
            return graph.apply("+", [total, times(growth, inner[1])])
        if node.op == "max":
            first = graph.apply("heaviside", [combination(zip((ONE, -ONE), args))])
            return graph.apply("+", [inner[1], times(first, combination(zip((ONE, -ONE), inner)))])
        return times(self._outer(node.op, args[0], value), inner[0])

    def _outer(self, op: str, z: Form, value: Form) -> Form:
        graph = self._graph
        match op:
            case "identity":
                return _UNIT
            case "exp":
                return value
            case "log":
                return graph.power(z, Form((), -ONE))
            case "sin":
                return graph.apply("cos", [z])
            case "cos":
                return negated(graph.apply("sin", [z]))
            case "tanh":
                return combination([(-ONE, graph.times(value, value))], ONE)
            case "sigmoid":
                return combination([(ONE, value), (-ONE, graph.times(value, value))])
            case "gaussian":
                return combination([(mpq(-2), graph.times(z, value))])
            case "abs":
                return combination([(mpq(2), graph.apply("heaviside", [z]))], -ONE)
            case "heaviside":
                return graph.node("impulse", z, switch=z)
        # The rest are constant between their jumps, and no rule differentiates across those.
        return _NOTHING
