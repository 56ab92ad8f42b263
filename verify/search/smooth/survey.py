"""What the weights of a graph suggest before any cell is tried. Sizes are logarithms to base 2."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property

from flint import arb
from gmpy2 import mpq

from verify.kernel import limits
from verify.kernel.balls import enclose_constant, precision
from verify.kernel.formula import ONE
from verify.kernel.intervals import Interval
from verify.kernel.nodes import Apply, Form, Node, Product, Relu, Step, forms_of
from verify.kernel.smooth.expansion import expand
from verify.kernel.smooth.limits import Limit
from verify.kernel.smooth.models import span
from verify.kernel.smooth.prepared import GROUPS, PreparedProblem
from verify.kernel.verdict import Goal
from verify.search.sampling import inner_span
from verify.search.smooth.numbers import along, log_size

_SPARE_BITS, _TINY = 64, -40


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
        self._logs: dict[int, tuple[float, list[tuple[int, float]]]] = {}
        self._fixed_gains: dict[int, dict[int, float]] = {}  # of groups where no value counts

    def _forms(self, node: Node) -> tuple[Form, ...]:
        return (
            (self._cache.alone(node.argument),) if isinstance(node, Relu | Step) else forms_of(node)
        )

    def _log_weights(self, form: Form) -> tuple[float, list[tuple[int, float]]]:
        if id(form) not in self._logs:
            offset, weights = self._cache.weights(form)
            self._logs[id(form)] = log_size(offset), [(node, log_size(c)) for node, c in weights]
        return self._logs[id(form)]

    @property
    def largest_weight(self) -> float:
        """Of the last layer."""
        forms = (form for quantity in self._prepared.quantities for form in quantity.groups)
        weights = (c for form in forms for _, c in self._log_weights(form)[1])
        return max(weights, default=0)

    def gains(self, group: int, values: Mapping[int, arb]) -> dict[int, float]:
        """How much an error at each node grows on its way out, where the nodes have `values`."""
        if group in self._fixed_gains:
            return self._fixed_gains[group]
        sizes: dict[int, float] = {}

        def size(node: int) -> float:
            if node not in sizes:
                sizes[node] = log_size(values[node]) if node in values else 0
            return sizes[node]

        def size_of(form: Form) -> float:
            offset, weights = self._log_weights(form)
            return max([offset, *(weight + size(node) for node, weight in weights)])

        gains: dict[int, float] = {}

        def spread(form: Form, gain: float) -> None:
            for node, weight in self._log_weights(form)[1]:
                if gain + weight > gains.get(node, -math.inf):
                    gains[node] = gain + weight

        for quantity in self._prepared.quantities:
            spread(quantity.groups[group], 0)
        last_input = self._prepared.dimension
        for index in reversed(self.cones[group]):
            operands = self._cache.graph.operands[index]
            if index not in gains or max(operands, default=0) <= last_input:
                continue
            match node := self._nodes[index]:
                case Product(_, left, right):
                    spread(left, gains[index] + size_of(right))
                    spread(right, gains[index] + size_of(left))
                case Apply(_, "exp" | "log" | "^" as name, (z, *_)):
                    rise = 0 if name == "log" else size(index)
                    spread(z, gains[index] + rise - (0 if name == "exp" else size_of(z)))
                case _:
                    for form in self._forms(node):
                        spread(form, gains[index])
        if not sizes:
            self._fixed_gains[group] = gains
        return gains

    def first_layer(self, group: int, scales: Mapping[str, float]) -> float:
        """The radius of a cell of width 1, in units of the least scale of those functions."""
        ratio = -math.inf
        for node in map(self._nodes.__getitem__, self.cones[group]):
            if type(node) is Apply and node.function in scales:
                weights = self._cache.weights(node.args[0])[1]
                if all(source <= self._prepared.dimension for source, _ in weights):
                    steepest = max((log_size(weight) for _, weight in weights), default=-math.inf)
                    ratio = max(ratio, steepest - math.log2(2 * scales[node.function]))
        return ratio

    @cached_property
    def steepness(self) -> dict[int, float]:
        """The largest weight on each input."""
        steepness = dict.fromkeys(range(1, self._prepared.dimension + 1), -64.0)
        for index in (*self.cones[0], *self.cones[1]):
            for form in self._forms(self._nodes[index]):
                for source, weight in self._log_weights(form)[1]:
                    if source in steepness:
                        steepness[source] = max(steepness[source], weight)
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


def at_a_point(prepared: PreparedProblem, box: Sequence[Interval], share: mpq = ONE) -> list[arb]:
    """The quantities at a point of `box` that is unlikely to be special, `share` of the way out."""
    ts = (mpq(1 + 386 * axis % 1009, 2719) + ONE / 5 for axis in range(len(box)))
    point = (along(side, min(t * share, 1 - t / 64)) for side, t in zip(box, ts))
    at = {node: Limit.closed(x, x) for node, x in enumerate(point, 1)}
    forms = [form for quantity in prepared.quantities for form in quantity.groups]
    models = expand(prepared.cache, forms, at, 1).models or ()
    return [span(smooth + rough) for smooth, rough in zip(models[::2], models[1::2])]


def first_precision(prepared: PreparedProblem, goal: Goal) -> tuple[int, float, Survey]:
    """Enough bits to outlast the cancellation at one point, and the size of a typical value."""
    box = [inner_span(each) for each in prepared.problem.region.parts[0].spans]
    wanted, survey = _SPARE_BITS + math.ceil(goal.digits * math.log2(10)), Survey(prepared)
    with precision(_rounded(wanted)):
        gain = survey.largest_weight
        least = -math.inf if goal.bound is None else log_size(enclose_constant(goal.bound)) - 8
    least *= float(prepared.exponent or 1)
    first = bits = _rounded(wanted + (max(gain - 16, 0) if gain < math.inf else 0))
    while True:
        with precision(bits):
            size, noise = _sizes(at_a_point(prepared, box))
            if size < _TINY < -gain and bits == first:
                # A steep function may be flat at that point, and not near the middle or an end.
                for share in (ONE / 64, ONE * 8, -ONE / 1024):
                    size = max(size, _sizes(at_a_point(prepared, box, share))[0])
        size = max(size, least) if least < math.inf else size
        if size > noise:
            return max(_rounded(max(bits + noise - size, 0) + wanted - 16), first), size, survey
        if noise == -math.inf or bits >= min(16 * first, limits.PRECISION_BITS):
            return first, 0, survey
        bits = _rounded(4 * bits)


def _sizes(values: Sequence[arb]) -> tuple[float, float]:
    """Of the values, and of their rounding errors."""
    size = max((log_size(value.abs_lower()) for value in values), default=-math.inf)
    return size, max((log_size(value.rad()) for value in values), default=-math.inf)


def _rounded(bits: float) -> int:
    return 64 * math.ceil(min(bits, limits.PRECISION_BITS) / 64)
