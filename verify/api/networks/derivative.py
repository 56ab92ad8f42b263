"""The derivative of a network, as a network."""

from collections.abc import Sequence
from dataclasses import replace

from verify.api.networks.builder import Expression, Units, inputs, unit
from verify.api.networks.network import Network, to_network
from verify.api.notation.numbers import to_whole
from verify.kernel.derivatives import Derivatives, smoothness
from verify.kernel.errors import InputError, quoted
from verify.kernel.floats.program import derived_from
from verify.kernel.graph import Graph
from verify.kernel.network import RELU_DERIVATIVE, Activation
from verify.kernel.norms import HIGHEST_ORDER
from verify.kernel.parser import parse_formula

_NOTHING = Activation.of(parse_formula("0*z", ["z"]))


class _AlmostEverywhere(Units):
    def apply(self, op: str, args: Sequence[Expression]) -> Expression:
        return unit(RELU_DERIVATIVE, *args) if op == "heaviside" else super().apply(op, args)


def _axis(network: Network, variable: object) -> int:
    count, names = network.net.inputs, network.names
    if not isinstance(variable, str):
        if (axis := to_whole(variable, "the input's place", 0)) < count:
            return axis
    elif variable in names:
        return names.index(variable)
    elif not names and count == 1:
        return 0
    known = f"{', '.join(names)}; or " * bool(names) + f"a place from 0 to {count - 1}"
    raise InputError(f"the network has no input {quoted(variable)}: give {known}")


def derivative(network: Network, variable: str | int, order: int = 1) -> Network:
    """The partial derivative by the input of that name, or in that place from 0.

    Where it jumps, as that of a ReLU network does, extrema ignore its values at the jumps.
    """
    net, order = to_network(network).net, to_whole(order, "order", 0)
    if order > HIGHEST_ORDER:
        raise InputError(f"order may be at most {HIGHEST_ORDER}")
    graph = Graph(net.inputs)
    along, forms = Derivatives(graph, _axis(network, variable)), graph.network(net, graph.inputs)
    if order == 0:
        return network
    if order > (continuous := smoothness(graph, forms)) + 1:
        broken = "it" if continuous < 0 else f"its derivative of order {continuous + 1}"
        raise InputError(
            f"the network has no derivative of order {order} that is a function: {broken} may jump"
        )
    for _ in range(order):
        forms = list(map(along.of, forms))
    point = inputs(*(network.names or [f"x{axis}" for axis in range(net.inputs)]))
    units = Units() if order <= continuous else _AlmostEverywhere()
    values = units.network(graph.subgraph(forms), point)
    # Where the network has no value, neither has its derivative: 1/x is not all of log(x)'.
    for kept in units.partial:
        values[0] = values[0] + unit(_NOTHING, kept)
    return Network.of(replace(Network(point, values).net, source=derived_from(net)), network.names)
