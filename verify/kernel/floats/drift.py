"""How far a float run can drift from the exact outputs of the same weights.

A unit adds t terms: its products and its bias. In any order, fused or not, a term meets at most one
rounding as a product, t - 1 in sums, and one more if a wider accumulator is narrowed at the end. So
the sum is off by at most ((1 + u)^(t+1) - 1) * sum |term|, plus what its 2t roundings lose to
underflow. Errors then pass through each activation by the mean value theorem.
"""

import heapq
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from flint import arb
from gmpy2 import mpq

from verify.kernel.balls import INFINITY, Extended, ball, enclose_constant, ends, precision
from verify.kernel.evaluate import VALUES
from verify.kernel.floats.noise import NOTHING, Noise, Noisy, combination
from verify.kernel.floats.rounding import FloatFormat
from verify.kernel.formula import Real
from verify.kernel.network import RELU, Activation, Layer, Net, Row
from verify.kernel.parser import parse_formula
from verify.kernel.reals import enclose_at
from verify.kernel.region import Region, Span

IEEE = "IEEE 754 arithmetic that rounds to nearest and underflows gradually"
LIBRARY_ROUNDOFFS = 8
LIBRARY_ACTIVATIONS = ("sigmoid", "tanh", "gaussian", "exp", "cos")
LIBRARY = (
    f"library activations within {LIBRARY_ROUNDOFFS} unit roundoffs times max(1, |true value|)"
)

_Box = tuple[tuple[mpq, mpq], ...]

# Encloses the derivative of each continuous, non-linear activation at z; t is the ball [-1, 1].
_DERIVATIVES = {
    name: parse_formula(text, ("z", "slope", "t"))
    for name, text in {
        "relu": "heaviside(z)",
        "relu2": "2*relu(z)",
        "leaky_relu": "slope + (1 - slope)*heaviside(z)",
        "sigmoid": "t*min(1/4, exp(-abs(z)))",
        "tanh": "t*min(1, 4*exp(-2*abs(z)))",
        "gaussian": "t*min(1, 2*exp(-z^2/2))",
        "exp": "exp(z)",
        "cos": "t",
    }.items()
}


class _Tracked(NamedTuple):
    """A value in exact arithmetic, and what a run adds to it."""

    exact: Noisy
    error: Noisy


class _Unit(NamedTuple):
    row: list[tuple[int, arb]]
    bias: arb
    activation: Activation
    is_copy: bool  # a lone bias, or a lone weight of 1 or -1: nothing is rounded
    mirrors: int | None  # this unit is relu(-z), and that earlier one of its layer is relu(z)


def _units(layer: Layer, *, mirrored: bool) -> Iterator[_Unit]:
    relus: dict[tuple[Row, Real], int] = {}
    for index, (row, bias, activation) in enumerate(zip(*layer)):
        mirrors = None
        if mirrored and activation == RELU:
            mirrors = relus.get((tuple((column, -weight) for column, weight in row), -bias))
            relus[row, bias] = index
        weights = [(column, ball(enclose_constant(weight))) for column, weight in row]
        is_copy = not row or (len(row) == 1 and bias == 0 and row[0][1] in (1, -1))
        yield _Unit(weights, ball(enclose_constant(bias)), activation, is_copy, mirrors)


def _either_sign(size: arb) -> arb:
    return size.union(-size)


class _Drift:
    """Use inside `with precision(bits)`."""

    def __init__(self, net: Net, form: FloatFormat, noise: Noise, tick: Callable[[], None]) -> None:
        self._noise, self._tick = noise, tick
        self._roundoff, self._underflow = ball(form.roundoff), ball(form.underflow)
        self._largest = ball(form.largest)
        self._layers = [list(_units(layer, mirrored=noise.correlated)) for layer in net.layers]

    def over(self, box: _Box) -> list[Extended]:
        values = [_Tracked(self._noise.between(*map(ball, span)), NOTHING) for span in box]
        try:
            for layer in self._layers:
                values = self._layer(layer, values)
        except OverflowError:
            return [INFINITY] * len(self._layers[-1])
        return [ends(value.error.hull().abs_upper())[1] for value in values]

    def _require_finite(self, size: arb) -> None:
        if not size <= self._largest:
            raise OverflowError

    def _layer(self, layer: Sequence[_Unit], values: Sequence[_Tracked]) -> list[_Tracked]:
        sizes = [exact.hull().abs_upper() + error.hull().abs_upper() for exact, error in values]
        unrounded: list[_Tracked] = []  # as if this layer, unlike the earlier ones, were exact
        results = []
        for unit in layer:
            self._tick()
            z = _Tracked(
                combination(((w, values[column].exact) for column, w in unit.row), unit.bias),
                combination((w, values[column].error) for column, w in unit.row),
            )
            value, own = self._activated(unit.activation, z, self._rounding(unit, sizes))
            if unit.mirrors is not None:
                # relu(z) = relu(-z) + z, so a value that such a pair carries gains no noise.
                pairs = zip(unrounded[unit.mirrors], z)
                value = _Tracked(*(combination([(1, a), (1, b)]) for a, b in pairs))
            unrounded.append(value)
            fresh = self._noise.between(-own, own)
            results.append(_Tracked(value.exact, combination([(1, value.error), (1, fresh)])))
        return results

    def _rounding(self, unit: _Unit, sizes: Sequence[arb]) -> arb:
        """A bound on what rounding does to the unit's sum."""
        if unit.is_copy:
            return arb(0)
        magnitude = sum((abs(w) * sizes[column] for column, w in unit.row), abs(unit.bias))
        terms = len(unit.row) + (not unit.bias.is_zero())
        growth = (1 + self._roundoff) ** (terms + 1)
        rounding = (growth - 1) * magnitude + growth * 2 * terms * self._underflow
        self._require_finite(magnitude + rounding)  # this bounds every partial sum
        return rounding

    def _activated(
        self, activation: Activation, z: _Tracked, rounding: arb
    ) -> tuple[_Tracked, arb]:
        """The activation of `z`, and a bound on what the unit's own rounding adds to that."""
        name, noise = activation.name, self._noise
        if name == "identity":
            return z, rounding
        span, inherited = z.exact.hull(), z.error.hull()
        reach = span + _either_sign(inherited.abs_upper() + rounding)
        image = ball(VALUES.activate(activation, span))
        if name == "heaviside":
            is_sure = (inherited.is_zero() and rounding.is_zero()) or not reach.contains(0)
            return _Tracked(noise.within(image), NOTHING), arb(0 if is_sure else 1)
        at = {"z": reach, "slope": VALUES.constant(activation.slope), "t": _either_sign(arb(1))}
        slopes = ball(VALUES.formula(_DERIVATIVES[name], at))
        rest = slopes.rad() * inherited.abs_upper()
        error = combination([(slopes.mid(), z.error), (1, noise.between(-rest, rest))])
        own = slopes.abs_upper() * rounding
        if name == "relu":
            exact = noise.relu(z.exact) if noise.correlated else noise.within(image)
            return _Tracked(exact, error), own
        size = image.abs_upper() + error.hull().abs_upper() + own
        if name in LIBRARY_ACTIVATIONS:
            last = LIBRARY_ROUNDOFFS * self._roundoff * size.max(arb(1))
        else:  # relu2 and leaky_relu are one product, perhaps rounded twice
            last = 3 * (self._roundoff * size + self._underflow)
        self._require_finite(size + last)
        return _Tracked(noise.within(image), error), own + last


def _covering(span: Span, form: FloatFormat) -> tuple[mpq, mpq]:
    """A bounded rational interval with every number of the format that is in `span`."""
    low = -INFINITY if span.low is None else enclose_at(span.low, 64)[0]
    high = INFINITY if span.high is None else enclose_at(span.high, 64)[1]
    first, last = (mpq(min(max(end, -form.largest), form.largest)) for end in (low, high))
    return first, last


def enclose_drift(
    net: Net,
    region: Region,
    form: FloatFormat,
    splits: int,
    tick: Callable[[], None],
    *,
    correlated: bool,
) -> list[Extended]:
    """For each output, a bound on |run - exact| at all inputs of the format in `region`.

    `net` must be rounded already. A finite bound also shows that no run overflows. The box with the
    worst bound is halved `splits` times, and the boxes always cover the region. `correlated`
    lets errors cancel from layer to layer, at a cost of weights times units for each box.
    """
    with precision(form.bits + 64):
        drift = _Drift(net, form, Noise(correlated=correlated), tick)

        def entry(box: _Box) -> tuple[Extended, _Box, list[Extended]]:
            bounds = drift.over(box)
            return -max(bounds), box, bounds

        boxes = sorted(entry(tuple(_covering(s, form) for s in p.spans)) for p in region.parts)
        for _ in range(splits):
            _, box, _ = heapq.heappop(boxes)
            axis = max(range(len(box)), key=lambda index: box[index][1] - box[index][0])
            low, high = box[axis]
            for half in ((low, (low + high) / 2), ((low + high) / 2, high)):
                heapq.heappush(boxes, entry((*box[:axis], half, *box[axis + 1 :])))
    return [max(bounds) for bounds in zip(*(bounds for _, _, bounds in boxes))]
