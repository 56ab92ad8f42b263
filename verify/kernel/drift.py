"""How far a float run can drift from the exact outputs of the same weights.

A unit adds t terms: its products and its bias. In any order, fused or not, a term meets at most one
rounding as a product, t - 1 in sums, and one more if a wider accumulator is narrowed at the end. So
the sum is off by at most ((1 + u)^(t+1) - 1) * sum |term|, plus what its 2t roundings lose to
underflow. Errors then pass through each activation by the mean value theorem.
"""

import heapq
from collections.abc import Callable, Sequence
from typing import NamedTuple

from flint import arb
from gmpy2 import mpq

from verify.kernel.balls import INFINITY, Extended, ball, enclose_constant, ends, precision
from verify.kernel.evaluate import VALUES
from verify.kernel.formula import ZERO
from verify.kernel.network import Activation, Net
from verify.kernel.parser import parse_formula
from verify.kernel.reals import enclose_at
from verify.kernel.region import Region, Span
from verify.kernel.rounding import FloatFormat

IEEE = "IEEE 754 arithmetic that rounds to nearest and underflows gradually"
LIBRARY_ROUNDOFFS = 8
LIBRARY_ACTIVATIONS = ("sigmoid", "tanh", "gaussian", "exp", "cos")
LIBRARY = (
    f"library activations within {LIBRARY_ROUNDOFFS} unit roundoffs times max(1, |true value|)"
)

_Box = tuple[tuple[mpq, mpq], ...]

# A bound on |derivative| at z, for each continuous activation.
_STEEPNESS = {
    name: parse_formula(text, ("z", "slope"))
    for name, text in {
        "identity": "1",
        "relu": "heaviside(z)",
        "relu2": "2*relu(z)",
        "leaky_relu": "max(heaviside(z), abs(slope))",
        "sigmoid": "min(1/4, exp(-abs(z)))",
        "tanh": "min(1, 4*exp(-2*abs(z)))",
        "gaussian": "min(1, 2*exp(-z^2/2))",
        "exp": "exp(z)",
        "cos": "1",
    }.items()
}


class _Tracked(NamedTuple):
    """The exact value lies in `exact`, and that of any run within `error` of it."""

    exact: arb
    error: arb

    @property
    def run(self) -> arb:
        return self.exact + self.error.union(-self.error)


class _Unit(NamedTuple):
    row: list[tuple[int, arb]]
    bias: arb
    activation: Activation
    is_copy: bool  # a lone bias, or a lone weight of 1 or -1: nothing is rounded


class _Drift:
    """Use inside `with precision(bits)`."""

    def __init__(self, net: Net, form: FloatFormat, tick: Callable[[], None]) -> None:
        self._tick = tick
        self._roundoff, self._underflow = ball(form.roundoff), ball(form.underflow)
        self._largest = ball(form.largest)
        self._layers = [
            [
                _Unit(
                    [(column, ball(enclose_constant(weight))) for column, weight in row],
                    ball(enclose_constant(bias)),
                    activation,
                    not row or (len(row) == 1 and bias == 0 and row[0][1] in (1, -1)),
                )
                for row, bias, activation in zip(*layer)
            ]
            for layer in net.layers
        ]

    def over(self, box: _Box) -> list[Extended]:
        values = [_Tracked(ball(low).union(ball(high)), arb(0)) for low, high in box]
        for layer in self._layers:
            sizes = [value.run.abs_upper() for value in values]
            try:
                values = [
                    self._activated(unit.activation, self._sum(unit, values, sizes))
                    for unit in layer
                ]
            except OverflowError:
                return [INFINITY] * len(self._layers[-1])
        return [ends(value.error)[1] for value in values]

    def _require_finite(self, size: arb) -> None:
        if not size <= self._largest:
            raise OverflowError

    def _sum(self, unit: _Unit, values: Sequence[_Tracked], sizes: Sequence[arb]) -> _Tracked:
        self._tick()
        exact, inherited, magnitude = unit.bias, arb(0), abs(unit.bias)
        for column, weight in unit.row:
            exact += weight * values[column].exact
            inherited += abs(weight) * values[column].error
            magnitude += abs(weight) * sizes[column]
        if unit.is_copy:
            return _Tracked(exact, inherited.upper())
        terms = len(unit.row) + (not unit.bias.is_zero())
        growth = (1 + self._roundoff) ** (terms + 1)
        rounding = (growth - 1) * magnitude + growth * 2 * terms * self._underflow
        self._require_finite(magnitude + rounding)  # this bounds every partial sum
        return _Tracked(exact, (inherited + rounding).upper())

    def _activated(self, activation: Activation, z: _Tracked) -> _Tracked:
        name, reach = activation.name, z.run
        exact = ball(VALUES.activate(activation, z.exact))
        if name == "heaviside":
            same_side = z.error.is_zero() or reach >= 0 or reach < 0
            return _Tracked(exact, arb(0 if same_side else 1))
        at = {"z": reach, "slope": VALUES.constant(activation.slope)}
        error = ball(VALUES.formula(_STEEPNESS[name], at)).abs_upper() * z.error
        if name in ("identity", "relu"):
            return _Tracked(exact, error.upper())
        size = exact.abs_upper() + error
        if name in LIBRARY_ACTIVATIONS:
            error += LIBRARY_ROUNDOFFS * self._roundoff * size.max(arb(1))
        else:  # relu2 and leaky_relu are one product, perhaps rounded twice
            error += 3 * (self._roundoff * size + self._underflow)
        self._require_finite(exact.abs_upper() + error)
        return _Tracked(exact, error.upper())


def _covering(span: Span, form: FloatFormat) -> tuple[mpq, mpq]:
    """A bounded rational interval with every number of the format that is in `span`."""
    low = -INFINITY if span.low is None else enclose_at(span.low, 64)[0]
    high = INFINITY if span.high is None else enclose_at(span.high, 64)[1]
    first, last = (mpq(min(max(end, -form.largest), form.largest)) for end in (low, high))
    return first, last


def enclose_drift(
    net: Net, region: Region, form: FloatFormat, splits: int, tick: Callable[[], None]
) -> list[Extended]:
    """For each output, a bound on |run - exact| at all inputs of the format in `region`.

    `net` must be rounded already. A finite bound also shows that no run overflows. The box with the
    worst bound is halved `splits` times, and the boxes always cover the region.
    """
    with precision(form.bits + 64):
        drift = _Drift(net, form, tick)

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
    return [max(ZERO, *bounds) for bounds in zip(*(bounds for _, _, bounds in boxes))]
