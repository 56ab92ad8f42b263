"""What the weights of a graph suggest before any cell is tried. Sizes are logarithms to base 2."""

import math
from collections.abc import Sequence
from functools import cached_property

from flint import arb
from gmpy2 import mpq

from verify.kernel import limits
from verify.kernel.balls import precision
from verify.kernel.formula import ONE
from verify.kernel.intervals import Interval
from verify.kernel.nodes import Apply, Form, Product, Relu, Step, forms_of
from verify.kernel.smooth.expansion import expand
from verify.kernel.smooth.limits import Limit
from verify.kernel.smooth.models import span
from verify.kernel.smooth.prepared import GROUPS, PreparedProblem
from verify.search.sampling import inner_span
from verify.search.smooth.numbers import along, log_size

_POLES = {"tanh": math.pi / 2, "sigmoid": math.pi}  # their distance from the real line
_SPARE_BITS = 64


class Survey:
    """Use inside `with precision(bits)`."""

    def __init__(self, prepared: PreparedProblem) -> None:
        self._prepared, self._cache = prepared, prepared.cache
        self._nodes = prepared.cache.graph.nodes
        self.cones = [
            self._cache.modelled(
                *prepared.partial * group,
                *(n for q in prepared.quantities for n in q.groups[group]),
            )
            for group in GROUPS
        ]
        self._inputs: dict[int, list[int]] = {}

    def _reads(self, index: int) -> list[Sequence[tuple[int, arb]]]:
        node = self._nodes[index]
        forms = (
            (self._cache.alone(node.argument),) if isinstance(node, Relu | Step) else forms_of(node)
        )
        return [self._cache.weights(form)[1] for form in forms]

    @cached_property
    def gains(self) -> dict[int, float]:
        """How much an error at each node grows on its way out, if no function steepens it."""
        gains: dict[int, arb] = {}

        def spread(weights: Sequence[tuple[int, arb]], gain: arb) -> None:
            for node, weight in weights:
                gains[node] = gains.get(node, 0) + gain * abs(weight)

        for quantity in self._prepared.quantities:
            for form in quantity.groups:
                spread(self._cache.weights(form)[1], arb(1))
        for index in sorted({*self.cones[0], *self.cones[1]}, reverse=True):
            self._cache.tick()
            for weights in self._reads(index):
                spread(weights, gains.get(index, arb(1)))
        return {node: log_size(gain) for node, gain in gains.items()}

    def nearest_pole(self, group: int) -> float:
        """The radius of a cell of width 1, in units of the first layer's nearest pole."""
        ratio, inputs = -math.inf, range(self._prepared.dimension + 1)
        for node in map(self._nodes.__getitem__, self.cones[group]):
            if type(node) is Apply and node.function in _POLES and max(node.args[0]) in inputs:
                for _, weight in self._cache.weights(node.args[0])[1]:
                    ratio = max(ratio, log_size(weight) - math.log2(2 * _POLES[node.function]))
        return ratio

    @cached_property
    def steepness(self) -> dict[int, float]:
        """The largest weight on each input."""
        steepness = dict.fromkeys(range(1, self._prepared.dimension + 1), -64.0)
        for index in (*self.cones[0], *self.cones[1]):
            for weights in self._reads(index):
                for source, weight in weights:
                    if source in steepness:
                        steepness[source] = max(steepness[source], log_size(weight))
        return steepness

    def products(self, group: int) -> int:
        """About how many products of full models an expansion takes."""
        cache, total = self._cache, 0

        def is_curved(form: Form) -> bool:
            return not all(cache.is_affine(node) for node, _ in cache.weights(form)[1])

        for node in map(self._nodes.__getitem__, self.cones[group]):
            if isinstance(node, Apply):
                total += 3 * any(map(is_curved, node.args))
            elif isinstance(node, Product):
                total += is_curved(node.left) and is_curved(node.right)
        return total

    def inputs_of(self, index: int) -> list[int]:
        if index not in self._inputs:
            cone = self._cache.graph.cone([index])
            self._inputs[index] = [n for n in cone if 1 <= n <= self._prepared.dimension]
        return self._inputs[index]


def at_a_point(prepared: PreparedProblem, box: Sequence[Interval]) -> list[arb]:
    """The quantities at a point of `box` that is unlikely to be special."""
    point = (along(side, mpq(1 + 386 * i % 1009, 2719) + ONE / 5) for i, side in enumerate(box))
    at = {node: Limit.closed(x, x) for node, x in enumerate(point, 1)}
    forms = [form for quantity in prepared.quantities for form in quantity.groups]
    models = expand(prepared.cache, forms, at, 1).models or ()
    return [span(smooth + rough) for smooth, rough in zip(models[::2], models[1::2])]


def first_precision(prepared: PreparedProblem, digits: int) -> tuple[int, float, Survey]:
    """Enough bits to outlast the cancellation at one point, and the size of the value there."""
    box = [inner_span(each) for each in prepared.problem.region.parts[0].spans]
    wanted, survey = _SPARE_BITS + math.ceil(digits * math.log2(10)), Survey(prepared)
    with precision(_rounded(wanted)):
        gain = max(survey.gains.values(), default=0)
    first = bits = _rounded(wanted + (max(gain - 16, 0) if gain < math.inf else 0))
    while True:
        with precision(bits):
            values = at_a_point(prepared, box)
            size = max((log_size(value.abs_lower()) for value in values), default=-math.inf)
            noise = max((log_size(value.rad()) for value in values), default=-math.inf)
        if size > noise:
            return max(_rounded(max(bits + noise - size, 0) + wanted - 16), first), size, survey
        if noise == -math.inf or bits >= min(16 * first, limits.PRECISION_BITS):
            return first, 0, survey
        bits = _rounded(4 * bits)


def _rounded(bits: float) -> int:
    return 64 * math.ceil(min(bits, limits.PRECISION_BITS) / 64)
