"""Operations on whole networks. They keep every unit, even unused ones."""

from collections.abc import Sequence
from functools import reduce
from itertools import pairwise

from verify.api.networks.layers import to_row
from verify.api.networks.network import Network
from verify.api.notation.numbers import Number, to_reals
from verify.kernel.errors import InputError
from verify.kernel.formula import ONE, ZERO, Real
from verify.kernel.network import IDENTITY, RELU, Layer, Net, Row


def _affine(rows: Sequence[Row]) -> Layer:
    return Layer(tuple(rows), (ZERO,) * len(rows), (IDENTITY,) * len(rows))


def _with_affine_output(net: Net) -> tuple[Layer, ...]:
    if net.layers[-1].is_affine:
        return net.layers
    return (*net.layers, _affine([((unit, ONE),) for unit in range(net.outputs)]))


def _folded(affine: Layer, following: Layer) -> Layer:
    rows, biases = [], []
    for row, bias in zip(following.rows, following.bias):
        weights: dict[int, Real] = {}
        for unit, outer in row:
            bias += outer * affine.bias[unit]
            for column, inner in affine.rows[unit]:
                weights[column] = weights.get(column, ZERO) + outer * inner
        rows.append(to_row(weights))
        biases.append(bias)
    return Layer(tuple(rows), tuple(biases), following.activations)


def _followed_by(layers: tuple[Layer, ...], more: Sequence[Layer]) -> tuple[Layer, ...]:
    return (*layers[:-1], _folded(layers[-1], more[0]), *more[1:])


def compose(*networks: Network) -> Network:
    """compose(f, g)(x) = f(g(x)). Depths add; the width is the largest."""
    if not networks:
        raise InputError("compose needs at least one network")
    for outer, inner in pairwise(networks):
        if outer.net.inputs != inner.net.outputs:
            raise InputError(f"cannot feed {inner.outputs} output(s) into {outer.inputs} input(s)")
    layers = reduce(_followed_by, (_with_affine_output(each.net) for each in reversed(networks)))
    return Network.of(Net(networks[-1].net.inputs, layers), networks[-1].names)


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
    return _followed_by(layers, [first, *[onward] * (extra - 1), join])


def pad(network: Network, *, depth: int | None = None, width: int | None = None) -> Network:
    """The same function with `depth` hidden layers, each of `width` units.

    A new layer carries each output in two ReLU units (one identity unit if the network has other
    activations). New units within a layer have no weights.
    """
    net = network.net
    if depth is not None and depth < len(net.hidden):
        raise InputError(f"cannot pad depth {len(net.hidden)} to {depth}")
    *hidden, output = _deepened(net, len(net.hidden) if depth is None else int(depth))
    for index, (rows, bias, activations) in enumerate(hidden if width is not None else []):
        if (extra := int(width or 0) - len(rows)) < 0:
            raise InputError(f"cannot pad width {len(rows)} to {width}")
        hidden[index] = Layer(
            rows + ((),) * extra, bias + (ZERO,) * extra, activations + activations[:1] * extra
        )
    return Network.of(Net(net.inputs, (*hidden, output)), network.names)


def stack(*networks: Network, share_inputs: bool = True) -> Network:
    """Side by side, with all their outputs. Shallower ones are padded, then widths add.

    All read the same inputs, or with `share_inputs=False` each its own, in order.
    """
    nets = [network.net for network in networks]
    if not nets or (share_inputs and len({net.inputs for net in nets}) > 1):
        raise InputError("stack needs one or more networks with equally many inputs")
    depth = max(len(net.hidden) for net in nets)
    sizes = [0 if share_inputs else net.inputs for net in nets]
    inputs, layers = sum(sizes) or nets[0].inputs, []
    for parts in zip(*(_deepened(net, depth) for net in nets)):
        rows: list[Row] = []
        shift = 0
        for part, size in zip(parts, sizes):
            rows += [tuple((column + shift, weight) for column, weight in row) for row in part.rows]
            shift += size
        bias = tuple(bias for part in parts for bias in part.bias)
        layers.append(Layer(tuple(rows), bias, tuple(a for p in parts for a in p.activations)))
        sizes = [len(part.rows) for part in parts]
    return Network.of(Net(inputs, tuple(layers)), networks[0].names if share_inputs else ())


def add(*networks: Network, weights: Sequence[Number] | None = None) -> Network:
    """The (weighted) sum, output by output. Depth and width are those of `stack`."""
    scales = [ONE] * len(networks) if weights is None else to_reals(weights)
    if len(scales) != len(networks) or len({network.net.outputs for network in networks}) != 1:
        raise InputError("add needs networks with equally many outputs, and one weight for each")
    stacked, outputs = stack(*networks), networks[0].net.outputs
    rows = [to_row({i * outputs + k: c for i, c in enumerate(scales)}) for k in range(outputs)]
    layers = _followed_by(stacked.net.layers, [_affine(rows)])
    return Network.of(Net(stacked.net.inputs, layers), stacked.names)
