"""Taylor models of a graph's forms on one cell."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple, cast

from flint import arb, arb_poly
from gmpy2 import mpq

from verify.kernel.balls import ball, enclose_constant, ends
from verify.kernel.formula import ZERO
from verify.kernel.smooth.derivatives import Derivatives
from verify.kernel.smooth.graph import JUMPS, Graph, natural_number, rational_constant
from verify.kernel.smooth.models import NO_ERROR, Model, space_of, span, spread
from verify.kernel.smooth.ranges import Interval, Limit, Limits, Ranges, Unbounded, jump_range
from verify.kernel.smooth.series import ANALYTIC, Analytic, power, series_length

_LONGEST_EXPONENT = 2**32


class Loss(NamedTuple):
    """The error that a node added; `truncated` if a higher order would lessen it."""

    node: int
    error: arb
    truncated: bool
    switch: Model | None = None  # for a kink or jump that may cross the cell
    level: mpq = ZERO  # the value of the switch at which it does


class Notes(NamedTuple):
    """Leads for the search from one expansion. No bound depends on them."""

    limits: Limits
    order: int
    losses: tuple[Loss, ...]
    failure: Unbounded | None


class Expander:
    """What all cells share. Use it at one precision only, since it keeps the weights as balls."""

    def __init__(self, graph: Graph, derivatives: Derivatives, tick: Callable[[], None]) -> None:
        self.graph, self.derivatives, self.tick = graph, derivatives, tick
        self.space = space_of(graph.dimension)
        self._balls: dict[int, tuple[Model, list[tuple[int, arb]]]] = {}

    def balls(self, form: int) -> tuple[Model, list[tuple[int, arb]]]:
        if form not in self._balls:
            terms, offset = self.graph.forms[form]
            weights = [(node, ball(enclose_constant(weight))) for node, weight in terms]
            self._balls[form] = arb_poly([ball(enclose_constant(offset))]), weights
        return self._balls[form]

    def ranges(self, limits: Limits) -> Ranges:
        return Ranges(self.graph, self.derivatives, limits, self.tick)

    def expand(
        self, forms: Sequence[int], limits: Limits, order: int
    ) -> tuple[dict[int, Model] | None, Notes]:
        """Models of `forms`, valid at the points of a bounded box that meet `limits`."""
        expansion = _Expansion(self, limits, order)
        try:
            with series_length(order + 1):
                models = expansion.of(forms)
        except Unbounded as failure:
            return None, Notes(limits, order, tuple(expansion.losses), failure.with_traceback(None))
        return models, Notes(limits, order, tuple(expansion.losses), None)


class _Expansion:
    def __init__(self, expander: Expander, limits: Limits, order: int) -> None:
        self._expander, self._graph, self._space = expander, expander.graph, expander.space
        self._limits, self._order, self._ranges = limits, order, expander.ranges(limits)
        self._nodes: dict[int, Model] = {}
        self._latest: tuple[tuple[Analytic, arb, arb], arb_poly] | None = None
        self._number = 0  # the node in hand
        self.losses: list[Loss] = []

    def of(self, forms: Sequence[int]) -> dict[int, Model]:
        tick = self._expander.tick
        for number in self._graph.ancestors(*forms):
            tick()
            self._number = number
            self._nodes[number] = self._finite(self._node())
        return {form: self._form(form) for form in forms}

    def _finite(self, model: Model) -> Model:
        # Checked at every step, because a product with the zero polynomial would drop a NaN.
        if not span(model).is_finite():
            raise Unbounded(self._number)
        return model

    def _form(self, form: int) -> Model:
        total, weights = self._expander.balls(form)
        nodes = self._nodes
        for node, weight in weights:
            total = total + nodes[node] * weight
        return self._finite(total)

    def _node(self) -> Model:
        op, args, switch = self._graph.nodes[self._number]
        if op == "input":
            low, high = cast("tuple[mpq, mpq]", self._limits[self._number].ends)
            return arb_poly([ball((low + high) / 2), *[0] * self._number, ball((high - low) / 2)])
        if switch is not None:
            return self._jump(op, switch) if op in JUMPS else self._kink(args, switch)
        if op == "^":
            return self._power(*args)
        z = self._form(args[0])
        if op == "identity":
            return z
        if op == "*":
            return self._product(z, self._form(args[1]))
        if op in ANALYTIC and (op != "log" or span(z) > 0):
            return self._composed(ANALYTIC[op], z)
        return self._flat(self._ranges.node(self._number))

    def _lose(
        self, error: arb, *, truncated: bool, switch: Model | None = None, level: mpq = ZERO
    ) -> None:
        if not error.is_zero():
            copy = None if switch is None else arb_poly(switch)
            self.losses.append(Loss(self._number, error, truncated, copy, level))

    def _flat(self, interval: Interval, switch: Model | None = None) -> Model:
        low, high = interval
        if not (isinstance(low, mpq) and isinstance(high, mpq)):
            raise Unbounded(self._number)
        error = spread(ball((high - low) / 2))
        is_floor = self._graph.nodes[self._number].op == "floor"
        level = mpq((low + high + 1) // 2) if is_floor else ZERO
        self._lose(error, truncated=False, switch=switch, level=level)
        return arb_poly([ball((low + high) / 2) + error])

    def _product(self, a: Model, b: Model) -> Model:
        model, error = self._space.product(a, b, self._order)
        self._lose(error, truncated=True)
        return model

    def _power(self, base: int, exponent: int) -> Model:
        z, given = self._form(base), self._graph.forms[exponent]
        n, p = natural_number(given), rational_constant(given)
        if n is not None and n < _LONGEST_EXPONENT:
            model = z
            for digit in bin(n)[3:]:
                model = self._product(model, model)
                if digit == "1":
                    model = self._product(model, z)
            return model
        values = span(z)
        if p is not None and (values > 0 or (values < 0 and p.denominator == 1)):
            return self._composed(power(p), z)
        if values > 0:
            logarithm = self._finite(self._composed(ANALYTIC["log"], z))
            return self._composed(ANALYTIC["exp"], self._product(logarithm, self._form(exponent)))
        return self._flat(self._ranges.node(self._number))

    def _composed(self, function: Analytic, z: Model) -> Model:
        """Taylor's theorem about the constant term, with Lagrange's remainder."""
        space, order, values = self._space, self._order, span(z)
        if len(z) <= 1:
            return arb_poly([function.image(values)])
        centre, radius = z[0], (values - z[0].mid()).abs_upper()
        error = spread(function.coefficient(values, order + 1) * radius ** (order + 1))
        if not error.rad() * 2 ** (order + 1) < 1:
            image = function.image(values)
            if not error.rad() < image.rad():
                self._lose(spread(image.rad()), truncated=False)
                return arb_poly([image])
        self._lose(error, truncated=True)
        if len(z) <= 1 + space.dimension and centre.rad() * 2**20 < radius:
            return space.ridge(self._expanded(function, centre), space.slopes(z)) + error
        series, step = self._expanded(function, centre.mid()), z - centre.mid()
        model, dropped = arb_poly([series[order]]), NO_ERROR
        for k in reversed(range(order)):
            # k more factors of `step` follow, so the degrees above order - k would go anyway.
            model, lost = space.product(model, step, order - k)
            model, dropped = model + series[k], dropped * radius + lost
        self._lose(dropped, truncated=True)
        return model + error

    def _expanded(self, function: Analytic, centre: arb) -> arb_poly:
        # The units of a finite difference follow each other and share their bias.
        key = (function, centre.mid(), centre.rad())
        if self._latest is None or self._latest[0] != key:
            self._latest = key, self._finite(function.series(centre, self._order + 1))
        return self._latest[1]

    def _known(self, switch: int) -> Limit | None:
        gauge, scale, offset = self._graph.scaled[switch]
        return self._limits[gauge].image(scale, offset) if gauge in self._limits else None

    def _bounds(self, z: Model) -> tuple[arb, arb]:
        reach = self._space.reach(z)
        return (z[0] - reach).lower(), (z[0] + reach).upper()

    def _kink(self, args: tuple[int, ...], switch: int) -> Model:
        """max(a, b) = b + relu(a - b), and abs(z) = -z + 2 relu(z)."""

        def negative_side() -> Model:
            return self._form(args[1]) if len(args) == 2 else -self._form(args[0])

        if known := self._known(switch):
            if known.low[0] >= ZERO:
                return self._form(args[0])
            if known.high[0] <= ZERO:
                return negative_side()
        z = self._form(switch)
        low, high = self._bounds(z)
        if low >= 0:
            return z if args[0] == switch else self._form(args[0])
        if high <= 0:
            return negative_side()
        # Whatever the slope, relu(z) - slope * z takes its extremes at the ends or at 0.
        slope = (high / (high - low)).mid()
        gap = (-slope * low).union((1 - slope) * high).union(NO_ERROR)
        self._lose(spread(gap.rad()), truncated=False, switch=z)
        return negative_side() + (z * slope + gap) * (3 - len(args))

    def _jump(self, op: str, switch: int) -> Model:
        z = self._form(switch)
        low, high = self._bounds(z)
        found = Limit.closed(ends(low)[0], ends(high)[1])
        step = "heaviside" if op == "impulse" else op
        least, most = jump_range(self._number, step, found)
        if least != most:
            found = found.meet(self._known(switch) or found)
            with suppress(Unbounded):  # the model has shown what intervals could not
                found = found.meet(self._ranges.limit(switch))
            least, most = jump_range(self._number, step, found)
        model = self._flat((least, most), z)
        return self._flat(jump_range(self._number, op, found)) if op == "impulse" else model
