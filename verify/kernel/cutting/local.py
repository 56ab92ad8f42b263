"""One graph for the pieces of a function, each without the units that its tile leaves no choice.

All tiles lie in the unit box and share the graph, so equal pieces have equal forms.
"""

import heapq
import math
from collections.abc import Callable, Container, Sequence
from functools import reduce
from typing import NamedTuple, cast

from gmpy2 import mpq

from verify.kernel.cutting.tiles import Placement, Tile
from verify.kernel.formula import ONE, ZERO
from verify.kernel.functions import FUNCTIONS
from verify.kernel.graph import Graph, table_formula
from verify.kernel.nodes import (
    CONSTANT,
    UNIT,
    Apply,
    Constant,
    Form,
    Linear,
    Product,
    Relu,
    Step,
    combined,
    forms_of,
    rational_of,
    scaled,
    weighted_sum,
)
from verify.kernel.piecewise.polytope import dot

# These limit the effort only. Any values would be sound, but a certificate needs the same ones.
_RELAXED_LEVELS, _RELAXED_NODES, _BOUNDED_LEVELS = 6, 48, 24
_EXPANDED_TERMS, _EXPANDED_DEGREE = 256, 8


class _Range(NamedTuple):
    low: mpq
    high: mpq
    level: int  # of the units beneath


class _Top(NamedTuple):
    value: mpq
    strict: bool  # no point of the tile has that value


def _unknown(graph: Graph, roots: Sequence[Form], known: Container[int]) -> list[int]:
    pending = list(needed := {index for root in roots for index in root if index not in known})
    while pending:
        for index in graph.operands[pending.pop()]:
            if index not in needed and index not in known:
                needed.add(index)
                pending.append(index)
    return sorted(needed)


class LocalGraph(Graph):
    """With `null_sets`, a set of measure zero in a solid tile does not count."""

    def __init__(self, inputs: int, tick: Callable[[], None], *, null_sets: bool) -> None:
        super().__init__(inputs, tick)
        self._null_sets = null_sets
        self._factors = {CONSTANT: (), **{j: (j,) for j in range(1, inputs + 1)}}
        self._tile = Tile(())
        self._vertices: Sequence[Sequence[mpq]] = ()
        self._ranges: dict[int, _Range | None] = {}
        self._all_ranges: dict[Tile, dict[int, _Range | None]] = {}
        self._copies: dict[tuple[Graph, Tile, Placement], dict[int, Form]] = {}

    def localised(
        self, source: Graph, roots: Sequence[Form], tile: Tile, place: Placement
    ) -> list[Form]:
        """Forms that equal `roots`, at origin + size * u, for each u in `tile`."""
        # The cells of a mesh differ in their last weights only, so they share nearly all this work.
        self._tile, self._vertices = tile, tile.vertices if tile.cuts else ()
        self._ranges = self._all_ranges.setdefault(tile, {CONSTANT: _Range(ONE, ONE, 0)})
        values = self._copies.setdefault((source, tile, place), {CONSTANT: UNIT})
        for j, (origin, size) in enumerate(zip(*place), 1):
            self._ranges[j] = _Range(ZERO, ONE, 0)
            values[j] = {index: c for index, c in ((CONSTANT, origin), (j, size)) if c}
        normal: dict[int, tuple[mpq, int, mpq] | None] = {}

        def value(form: Form) -> Form:
            return weighted_sum(form.items(), ZERO, values)  # type: ignore[arg-type]

        for count, index in enumerate(_unknown(source, roots, values)):
            if not count % 256:
                self.tick()
            node = source.nodes[index]
            if type(node) is Linear:
                values[index] = value(node.form)
                continue
            if isinstance(node, Relu | Step):
                z, self._layer = values[node.argument], node.stage
                if node.argument not in normal:
                    constant = z.keys() <= self._constants.keys()
                    normal[node.argument] = None if constant else self.normalised(z)
                if (found := normal[node.argument]) is not None:
                    values[index] = self._switched(node, z, *found)
                    continue
            values[index] = self.of_node(node, list(map(value, forms_of(node))))
        return list(map(value, roots))

    def _switched(self, node: Relu | Step, z: Form, scale: mpq, argument: int, shift: mpq) -> Form:
        """The unit, where its argument is z = scale * (argument - shift)."""
        threshold = shift + node.threshold / scale if node.threshold else shift
        sign = node.sign if scale > 0 else -node.sign
        on = off = False
        if (known := self._range(argument)) is not None:
            least, most = known[:2] if sign > 0 else known[1::-1]
            on, off = (least - threshold) * sign >= 0, (most - threshold) * sign <= 0
            if type(node) is Step and most == threshold:
                off = self._stays_below({argument: mpq(sign)}, sign * threshold)
        if type(node) is Step:
            return UNIT if on else {} if off else {self._unit(Step, argument, threshold, sign): ONE}
        if off:
            return {}
        unit: Form = {}
        if not on:
            unit = {(index := self._unit(Relu, argument, threshold, sign)): abs(scale)}
            if cast(Relu, self.nodes[index]).sign == sign:
                return unit
        return combined([(ONE, unit), (mpq(node.sign), z), (-node.sign * node.threshold, UNIT)])

    def _function(self, name: str, z: Form) -> Form:
        if name == "floor":
            return self._floor(z)
        function = FUNCTIONS[name]
        if not function.period or function.meaning:
            return super()._function(name, z)
        sign = -1 if function.parity and z[max(z.keys() - self._constants.keys())] < 0 else 1
        z, period = scaled(sign, z), self.formula(table_formula(function.period), {})
        turns = mpq(math.floor(z.get(max(period), ZERO) / period[max(period)]))
        value = self._applied(name, [combined([(ONE, z), (-turns, period)])])
        return scaled(function.parity if sign < 0 else 1, value)

    def _floor(self, z: Form) -> Form:
        scale, argument, shift = self.normalised(z)
        if (known := self._range(argument)) is not None:
            low, high = sorted(scale * (end - shift) for end in known[:2])
            least = mpq(math.floor(low))
            if high < least + 1 or (high == least + 1 and self._stays_below(z, high)):
                return self.rational(least)
        whole = mpq(math.floor(z.get(CONSTANT, ZERO)))
        rest = self._applied("floor", [combined([(ONE, z), (-whole, UNIT)])])
        return combined([(ONE, rest), (whole, UNIT)])

    def product(self, left: Form, right: Form) -> Form:
        """Small polynomials in the inputs are multiplied out, so that equal ones look alike."""
        rational = rational_of(left) is not None or rational_of(right) is not None
        if rational or len(left) * len(right) > _EXPANDED_TERMS:
            return super().product(left, right)
        for index in (*left, *right):
            if type(self.nodes[index]) is Constant:
                self._factors[index] = (index,)
            if len(self._factors.get(index, range(_EXPANDED_DEGREE))) >= _EXPANDED_DEGREE:
                return super().product(left, right)
        return combined(
            (c * d, self._monomial(self._factors[a] + self._factors[b]))
            for a, c in left.items()
            for b, d in right.items()
        )

    def _monomial(self, factors: tuple[int, ...]) -> Form:
        order = sorted(factors, reverse=True)  # constants first, so that they become one
        form = reduce(super().product, [{index: ONE} for index in order], UNIT)
        if type(self.nodes[index := max(form, default=0)]) is Product and form == {index: ONE}:
            self._factors.setdefault(index, tuple(order))
        return form

    # Bounds on the tile. None is for a value that is not bounded here.

    def _range(self, index: int) -> _Range | None:
        ranges = self._ranges
        pending = [index]
        while pending:
            if (last := pending[-1]) in ranges:
                pending.pop()
            elif unknown := [each for each in self.operands[last] if each not in ranges]:
                pending += unknown
            else:
                ranges[pending.pop()] = self._of_operands(last)
        return ranges[index]

    def _interval(self, form: Form) -> _Range | None:
        low, high, level = ZERO, ZERO, 0
        for index, c in form.items():
            if (term := self._ranges[index]) is None:
                return None
            least, most = (term[0], term[1]) if c > 0 else (term[1], term[0])
            low, high, level = low + c * least, high + c * most, max(level, term[2])
        return _Range(low, high, level)

    def _tightened(self, form: Form) -> _Range | None:
        if (plain := self._interval(form)) is None or plain.level > _BOUNDED_LEVELS:
            return None
        if plain.level > _RELAXED_LEVELS or not (plain.level or self._vertices):
            return plain
        low, high = -self._top(scaled(-1, form)).value, self._top(form).value
        return _Range(max(low, plain.low), min(high, plain.high), plain.level)

    def _of_operands(self, index: int) -> _Range | None:
        node = self.nodes[index]
        if type(node) is Linear:
            return self._tightened(node.form)
        if type(node) is Relu:
            if (z := self._ranges[node.argument]) is None:
                return None
            low, high = (z[0], z[1]) if node.sign > 0 else (-z[1], -z[0])
            shift = node.sign * node.threshold
            return _Range(max(low - shift, ZERO), max(high - shift, ZERO), z.level + 1)
        if type(node) is Step:
            return _Range(ZERO, ONE, 1)
        if type(node) is Product:
            if (a := self._interval(node.left)) is None or not (b := self._interval(node.right)):
                return None
            corners = [x * y for x in a[:2] for y in b[:2]]
            low = max(min(corners), ZERO) if node.left == node.right else min(corners)
            level = max(a.level, b.level) + 2  # numbers double in length
            return _Range(low, max(corners), level) if level <= _BOUNDED_LEVELS else None
        if not isinstance(node, Apply) or node.function not in FUNCTIONS:
            return None
        if node.function == "floor" and (z := self._tightened(node.args[0])) is not None:
            return _Range(mpq(math.floor(z.low)), mpq(math.floor(z.high)), z.level + 1)
        least, most = FUNCTIONS[node.function].values
        return _Range(least, most, 1) if type(least) is mpq and type(most) is mpq else None

    def _stays_below(self, form: Form, value: mpq) -> bool:
        top = self._top(form)
        return top.value < value or (top.value == value and top.strict)

    def _top(self, form: Form) -> _Top:
        """Of an affine function above `form`, whose nodes all have ranges. Last unit first, a ReLU
        gives way to its chord or to one of its two lines, whichever errs the right way."""
        total, inputs, budget = dict(form), len(self.inputs), _RELAXED_NODES
        constant, queue = total.pop(CONSTANT, ZERO), [-i for i in form if i > inputs]
        heapq.heapify(queue)
        while queue:
            index = -heapq.heappop(queue)
            if not (c := total.pop(index)):
                continue
            node, budget = self.nodes[index], budget - 1
            if budget > 0 and type(node) is Linear:
                terms = [(operand, c * weight) for operand, weight in node.form.items()]
            elif budget > 0 and type(node) is Relu:
                low, high, _ = cast(_Range, self._ranges[node.argument])
                low, high = low - node.threshold, high - node.threshold
                low, high = (low, high) if node.sign > 0 else (-high, -low)
                if c > 0 and low < 0 < high:
                    c *= high / (high - low)
                    constant -= c * low
                elif high <= -low:
                    continue
                constant -= c * node.sign * node.threshold
                terms = [(node.argument, c * node.sign)]
            else:
                constant += c * cast(_Range, self._ranges[index])[c > 0]
                continue
            for operand, weight in terms:
                if operand in total:
                    total[operand] += weight
                else:
                    total[operand] = weight
                    if operand > inputs:
                        heapq.heappush(queue, -operand)
        value, strict = self._affine_top({j: c for j, c in total.items() if c})
        return _Top(constant + value, strict)

    def _affine_top(self, slopes: Form) -> _Top:
        axes, cuts = self._tile
        if not (slopes and cuts):
            ends = (
                axes[j - 1].open_high if c > 0 else axes[j - 1].open_low for j, c in slopes.items()
            )
            strict = bool(slopes) if self._null_sets else any(ends)
            return _Top(sum((c for c in slopes.values() if c > 0), ZERO), strict)
        heights = [sum((c * v[j] for j, c in slopes.items()), ZERO) for v in self._vertices]
        peaks = [v for v, height in zip(self._vertices, heights) if height == max(heights)]
        # The highest face has no point of the tile if it lies within an open one.
        strict = (
            self._null_sets
            or any(cut.strict and not any(dot(cut.row, v) for v in peaks) for cut in cuts)
            or any(
                (axis.open_low and max(column) == axis.low)
                or (axis.open_high and min(column) == axis.high)
                for axis, column in zip(axes, list(zip(*peaks))[1:])
            )
        )
        return _Top(max(heights), strict)
