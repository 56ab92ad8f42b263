"""An expression of the builder as a target."""

from collections.abc import Sequence

from verify.api.networks.builder import Expression
from verify.api.networks.layout import lay_out
from verify.api.networks.nodes import Input, Node, Unit
from verify.api.networks.programs import nodes_behind
from verify.kernel.errors import InputError
from verify.kernel.formula import ONE, Formula, Variable, call, substitute
from verify.kernel.network import RELU_DERIVATIVE, Net, argument_names

_MOST_TERMS, _MOST_LEVELS = 2000, 12


class _TooLong(Exception):
    pass


def _written(values: Sequence[Expression], names: dict[Node, str]) -> tuple[Formula, ...]:
    budget = iter(range(_MOST_TERMS))

    def of_node(node: Node) -> Formula:
        if next(budget, None) is None or node.level > _MOST_LEVELS:
            raise _TooLong
        if not isinstance(node, Unit):
            return Variable(names[node])
        if node.activation == RELU_DERIVATIVE:
            raise _TooLong  # a formula would give it a value at its jump
        args = dict(zip(argument_names(len(node.arguments)), map(of_sum, node.arguments)))
        return substitute(node.activation.formula, {**args, "slope": node.activation.slope})

    def of_sum(value: Expression) -> Formula:
        value = value.through_ports()
        terms = [
            of_node(node) if c == ONE else call("*", c, of_node(node))
            for node, c in value.written_out().items()
        ]
        terms += [value.offset] * (value.offset != 0 or not terms)
        return terms[0] if len(terms) == 1 else call("+", *terms)

    return tuple(map(of_sum, values))


def input_nodes(
    values: Sequence[Expression], own: Sequence[str], variables: Sequence[str]
) -> list[Node]:
    """An input goes by its name: among the measured network's `own`, or else among `variables`."""
    places = {name: place for names in (variables, own) for place, name in enumerate(names)}
    nodes: list[Node] = [Input(0, name) for name in variables]
    read: dict[int, Input] = {}
    for node in (each for each in nodes_behind(values) if isinstance(each, Input)):
        if node.name not in places:
            raise InputError(f"it uses {node.name}, which the domain does not name")
        if read.setdefault(places[node.name], node) is not node:
            raise InputError(f"it uses two different inputs for {variables[places[node.name]]}")
        nodes[places[node.name]] = node
    return nodes


def to_target(
    values: Sequence[Expression], own: Sequence[str], variables: Sequence[str]
) -> tuple[Formula, ...] | Net:
    """Formulas in `variables` or, if those would be long, a network."""
    nodes = input_nodes(values, own, variables)
    try:
        return _written(values, dict(zip(nodes, variables)))
    except _TooLong:
        return lay_out(nodes, values)
