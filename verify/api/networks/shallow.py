"""Networks with one hidden ReLU layer: building them, their costs, and cheaper equivalents.

Identity units in the hidden layer are the free affine part, and cost nothing.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cmp_to_key
from itertools import pairwise
from typing import Any, NamedTuple, cast

from gmpy2 import mpq

from verify.api.networks.layers import layer
from verify.api.networks.network import Network
from verify.api.notation.numbers import Number, to_list, to_points
from verify.api.statements.exact import Exact, from_real
from verify.kernel.errors import Inapplicable, InputError, quoted
from verify.kernel.floats.program import derived_from
from verify.kernel.formula import ONE, ZERO, Real, call
from verify.kernel.network import IDENTITY, RELU, Layer, Net
from verify.kernel.shallow.constants import order, plain
from verify.kernel.shallow.roots import square, squared_length, sum_of_roots, total
from verify.kernel.shallow.units import Plane, Shallow, read_shallow
from verify.search.reduction import find_few_units


def shallow(
    units: Iterable[tuple[Number, Iterable[Number], Number]],
    *,
    linear: Iterable[Number] | None = None,
    constant: Number = 0,
) -> Network:
    """constant + linear.x + the sum of a * relu(b.x + c) over the `units` (a, b, c)."""
    given = to_list(units, "units")
    if not all(isinstance(unit, tuple | list) and len(unit) == 3 for unit in given):
        raise InputError("units: expected triples (a, b, c) for a * relu(b.x + c)")
    activations = ["relu"] * len(given)
    if linear is not None:
        given, activations = [*given, (1, linear, 0)], [*activations, "identity"]
    if not given:
        raise InputError("give at least one unit, or a linear part")
    outer, inner, biases = zip(*given)
    hidden = layer(inner, biases, activations)
    return Network.from_layers([hidden, layer([outer], [constant], "identity")])


class _Unit(NamedTuple):
    """A ReLU unit, with the squared lengths of the weights into it and out of it."""

    place: int
    inner: Real
    outer: Real


def _units(network: Network) -> Iterator[_Unit]:
    net = network.net if isinstance(network, Network) else None
    if net is None or len(net.hidden) != 1 or len(net.layers) != 2:
        raise InputError(f"expected one hidden layer and an affine output, found {quoted(network)}")
    if not net.activations <= {RELU, IDENTITY}:
        raise InputError("expected only relu and identity units")
    hidden, output = net.layers
    outgoing: list[list[Real]] = [[] for _ in hidden.rows]
    for row in output.rows:
        for unit, weight in row:
            outgoing[unit].append(square(weight))
    for unit, (row, activation) in enumerate(zip(hidden.rows, hidden.activations)):
        if activation == RELU:
            yield _Unit(unit, plain(squared_length(row)), plain(total(outgoing[unit])))


def weight_decay(network: Network) -> Exact:
    """The sum of |a|^2 + |b|^2 over the units a * relu(b.x + c). Biases are free."""
    cost = total(part for unit in _units(network) for part in (unit.inner, unit.outer))
    return from_real(cost, "weight decay")


def path_norm(network: Network) -> Exact:
    """The sum of |a| * |b| over the units a * relu(b.x + c), with Euclidean lengths."""
    return from_real(sum_of_roots((ONE, u.inner * u.outer) for u in _units(network)), "path norm")


def rebalance(network: Network) -> Network:
    """The same function with |a| = |b| in each unit, so that `weight_decay` is 2 * `path_norm`.

    A unit with a = 0 or b = 0 has no balance, so it is emptied and its constant goes to the bias.
    """
    units = list(_units(network))
    hidden, output = network.net.layers
    rows, biases = list(hidden.rows), list(hidden.bias)
    scales: dict[int, Real] = {}
    constants: dict[int, Real] = {}
    for unit, inner, outer in units:
        if inner == 0 or outer == 0:
            constants[unit] = plain(call("relu", biases[unit]))
            rows[unit], biases[unit] = (), ZERO
        else:
            scales[unit] = t = call("sqrt", sum_of_roots([(ONE, plain(call("/", inner, outer)))]))
            rows[unit] = tuple((j, call("/", weight, t)) for j, weight in rows[unit])
            biases[unit] = plain(call("/", biases[unit], t))
    outer_rows = tuple(
        tuple((j, a * scales.get(j, ONE)) for j, a in row if j not in constants)
        for row in output.rows
    )
    outer_biases = tuple(
        total([bias, *(a * constants[j] for j, a in row if j in constants)])
        for row, bias in zip(output.rows, output.bias)
    )
    layers = (
        Layer(tuple(rows), tuple(biases), hidden.activations),
        Layer(outer_rows, outer_biases, output.activations),
    )
    return Network.of(
        Net(network.net.inputs, layers, source=derived_from(network.net)), network.names
    )


def least_norm_spline(data: Mapping[Any, Number] | Iterable[Iterable[Number]]) -> Network:
    """The linear spline through the pairs (x, y), continued straight beyond the outer ones.

    No function through them has a smaller R-norm: the sum of |change of slope|.
    """
    pairs = to_points(data.items() if isinstance(data, Mapping) else data)
    if len(pairs[0]) != 2:
        raise InputError("expected pairs (x, y)")
    knots: list[Sequence[Real]] = []
    try:
        for x, y in sorted(pairs, key=lambda pair: cmp_to_key(order)(pair[0])):
            if not knots or order(knots[-1][0], x):
                knots.append((x, y))
            elif order(knots[-1][1], y):
                raise InputError(f"x = {x} has two values, {knots[-1][1]} and {y}")
    except Inapplicable as refusal:
        raise InputError(str(refusal)) from None
    slopes = [plain(call("/", y1 - y0, plain(x1 - x0))) for (x0, y0), (x1, y1) in pairwise(knots)]
    changes = zip(knots[1:], (plain(after - before) for before, after in pairwise(slopes)))
    jumps = {Plane(((0, ONE),), -x): change for (x, _), change in changes if change != 0}
    (x, y), slope = knots[0], slopes[0] if slopes else ZERO
    spline = Shallow(plain(y - slope * x), ((0, slope),) if slope != 0 else (), jumps)
    return Network.of(spline.as_net(1))


def reduce_units(network: Network, points: Iterable[Any]) -> Network:
    """A network with the same values at the n `points`, at most n - rank[1 X] ReLU units and an
    affine part. Its R-norm is no greater, on any convex domain with the points and an interior."""
    data = to_points(points)
    if not isinstance(network, Network) or len(data[0]) != network.net.inputs:
        raise InputError(f"expected a Network with {len(data[0])} input(s), not {quoted(network)}")
    try:
        function = read_shallow(network.net)
    except Inapplicable as refusal:
        raise InputError(str(refusal)) from None
    coordinates = (x for point in data for x in point)
    if not function.as_net(len(data[0])).is_rational or set(map(type, coordinates)) != {mpq}:
        raise InputError("reduce_units needs rational weights and points")
    reduced = find_few_units(function, cast(list[list[mpq]], data))
    net = replace(reduced.as_net(network.net.inputs), source=derived_from(network.net))
    return Network.of(net, network.names)
