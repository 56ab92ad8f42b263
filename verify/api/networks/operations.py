"""Operations on whole networks. They keep every unit, even unused ones."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, chain, cycle, pairwise

from verify.api.networks.builder import Expression, inputs, weighted_sum
from verify.api.networks.layers import to_row
from verify.api.networks.network import Network, to_network
from verify.api.notation.names import require_one_order
from verify.api.notation.numbers import Number, to_list, to_reals, to_weight, to_whole
from verify.api.notation.parameters import setting
from verify.kernel import limits
from verify.kernel.errors import InputError, TooLarge
from verify.kernel.floats.program import derived_from
from verify.kernel.formula import ONE, ZERO, Real
from verify.kernel.network import IDENTITY, RELU, RELU_DERIVATIVE, Layer, Net, Row


def _affine(rows: Sequence[Row]) -> Layer:
    return Layer(tuple(rows), (ZERO,) * len(rows), (IDENTITY,) * len(rows))


def _with_affine_output(net: Net) -> tuple[Layer, ...]:
    if net.layers[-1].is_affine:
        return net.layers
    return (*net.layers, _affine([((unit, ONE),) for unit in range(net.outputs)]))


def _folded(affine: Layer, following: Layer) -> Layer:
    def through(row: Row, bias: Real) -> tuple[Row, Real]:
        weights: dict[int, Real] = {}
        for unit, outer in row:
            bias += outer * affine.bias[unit]
            for column, inner in affine.rows[unit]:
                weights[column] = weights.get(column, ZERO) + outer * inner
        return to_row(weights), bias

    return following.mapped(through)


def _chained(first: Sequence[Layer], *others: Sequence[Layer]) -> tuple[Layer, ...]:
    """Each list of layers after the one before, whose last layer is affine and is folded in."""
    layers = list(first)
    for more in others:
        layers[-1:] = _folded(layers[-1], more[0]), *more[1:]
    return tuple(layers)


def _are_families(networks: Sequence[Network]) -> bool:
    """Those are put together by the builder, and in a theorem so are their members."""
    return any(to_network(each).program for each in networks) or bool(setting().values)


def _inputs_of(network: Network) -> list[Expression]:
    return list(inputs(*(f"x{place}" for place in range(network.inputs))))


def _named(network: Network, names: tuple[str, ...]) -> Network:
    network.names = names
    return network


def _side_by_side(
    networks: Sequence[Network], *, share_inputs: bool
) -> tuple[list[Expression], list[list[Expression]]]:
    own = [_inputs_of(each) for each in (networks[:1] if share_inputs else networks)]
    outputs = [each.apply(given) for each, given in zip(networks, cycle(own))]
    return list(chain(*own)), outputs


def _in_turn(networks: Sequence[Network]) -> tuple[list[Expression], list[Expression]]:
    """New inputs, and what the networks make of them from the last to the first."""
    values = given = _inputs_of(networks[-1])
    for network in reversed(networks):
        values = network.apply(values)
    return given, values


def compose(*networks: Network) -> Network:
    """compose(f, g)(x) = f(g(x)). Depths add; the width is the largest."""
    if not networks:
        raise InputError("compose needs at least one network")
    for outer, inner in pairwise(map(to_network, networks)):
        if outer.inputs != inner.outputs:
            raise InputError(f"cannot feed {inner.outputs} output(s) into {outer.inputs} input(s)")
    if _are_families(networks):
        return _named(Network(*_in_turn(networks)), networks[-1].names)
    nets = [network.net for network in networks]
    if any(RELU_DERIVATIVE in net.activations for net in nets[:-1]):
        _in_turn(networks)  # which refuses arguments that may stay at a kink
    layers = _chained(*map(_with_affine_output, reversed(nets)))
    return Network.of(Net(nets[-1].inputs, layers, source=derived_from(*nets)), networks[-1].names)


def _deepened(net: Net, depth: int) -> tuple[Layer, ...]:
    layers, extra = _with_affine_output(net), depth - len(net.hidden)
    if extra == 0:
        return layers
    outputs = range(net.outputs)
    if net.activations <= {RELU, IDENTITY}:
        split = [((k, sign),) for k in outputs for sign in (ONE, -ONE)]
        join = _affine([((2 * k, ONE), (2 * k + 1, -ONE)) for k in outputs])
        carrier = RELU
    else:
        split = [((k, ONE),) for k in outputs]
        join, carrier = _affine(split), IDENTITY
    first = _affine(split)._replace(activations=(carrier,) * len(split))
    onward = first._replace(rows=tuple(((unit, ONE),) for unit in range(len(split))))
    return _chained(layers, [first, *[onward] * (extra - 1), join])


def pad(network: Network, *, depth: int | None = None, width: int | None = None) -> Network:
    """The same function with `depth` hidden layers, each of `width` units.

    A new layer carries each output in two ReLU units (one identity unit if the network has other
    activations). New units within a layer have no weights.
    """
    net = to_network(network).net
    depth = len(net.hidden) if depth is None else to_whole(depth, "depth", 0)
    width = None if width is None else to_whole(width, "width", 0)
    if depth < len(net.hidden):
        raise InputError(f"cannot pad depth {len(net.hidden)} to {depth}")
    if depth * (width or 1) > limits.UNITS:
        raise TooLarge(f"a network may have at most {limits.UNITS} units")
    *hidden, output = _deepened(net, depth)
    for index, (rows, bias, activations) in enumerate(hidden):
        if (extra := 0 if width is None else width - len(rows)) < 0:
            raise InputError(f"cannot pad width {len(rows)} to {width}")
        idle = IDENTITY if activations[0].own or net.may_be_undefined else activations[0]
        hidden[index] = Layer(
            rows + ((),) * extra, bias + (ZERO,) * extra, activations + (idle,) * extra
        )
    return Network.of(Net(net.inputs, (*hidden, output), source=derived_from(net)), network.names)


def _shifted(layer: Layer, shift: int) -> Layer:
    return layer.mapped(lambda row, bias: (tuple((j + shift, w) for j, w in row), bias))


def stack(*networks: Network, share_inputs: bool = True) -> Network:
    """Side by side, with all their outputs. Shallower ones are padded, then widths add.

    All read the same inputs, or with `share_inputs=False` each its own, in order.
    """
    if not networks or (share_inputs and len({to_network(n).inputs for n in networks}) > 1):
        raise InputError("stack needs one or more networks with equally many inputs")
    if share_inputs:
        require_one_order(*(network.names for network in networks))
    names = next((each.names for each in networks if share_inputs and each.names), ())
    if _are_families(networks):
        given, outputs = _side_by_side(networks, share_inputs=share_inputs)
        return _named(Network(given, chain(*outputs)), names)
    nets = [network.net for network in networks]
    depth = max(len(net.hidden) for net in nets)
    sizes = [0 if share_inputs else net.inputs for net in nets]
    inputs, layers = sum(sizes) or nets[0].inputs, []
    for parts in zip(*(_deepened(net, depth) for net in nets)):
        moved = list(map(_shifted, parts, accumulate([0, *sizes])))
        layers.append(Layer._make(tuple(chain(*fields)) for fields in zip(*moved)))
        sizes = [len(part.rows) for part in parts]
    return Network.of(Net(inputs, tuple(layers), source=derived_from(*nets)), names)


def _weights(given: Sequence[Number]) -> list[Real]:
    return list(map(to_weight, to_list(given, "weights"))) if setting().values else to_reals(given)


def add(*networks: Network, weights: Sequence[Number] | None = None) -> Network:
    """The (weighted) sum, output by output. Depth and width are those of `stack`."""
    scales = [ONE] * len(networks) if weights is None else _weights(weights)
    if (
        len(scales) != len(networks)
        or len({to_network(network).outputs for network in networks}) != 1
    ):
        raise InputError("add needs networks with equally many outputs, and one weight for each")
    stacked, outputs = stack(*networks), int(networks[0].outputs)
    if _are_families(networks):
        given, parts = _side_by_side(networks, share_inputs=True)
        return _named(
            Network(given, [weighted_sum(zip(scales, each)) for each in zip(*parts)]), stacked.names
        )
    rows = [to_row({i * outputs + k: c for i, c in enumerate(scales)}) for k in range(outputs)]
    layers = _chained(stacked.net.layers, [_affine(rows)])
    return Network.of(replace(stacked.net, layers=layers), stacked.names)
