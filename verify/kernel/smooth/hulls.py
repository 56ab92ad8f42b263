"""The rule `hulls`: each unit lies in the convex hull of a few points; multipliers add those up.

For any number m, c*g(z) is at most m*z plus the largest c*g(z) - m*z, which a point of the hull
attains. Going back from the output, the terms m*z join the coefficients of earlier nodes, until
only the inputs are left. The cost grows with the units, and not with the number of inputs.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from itertools import pairwise, product
from typing import Any, NamedTuple, cast

from flint import arb
from gmpy2 import mpq

from verify.kernel.balls import BALLS, INFINITY, RATIONALS, Extended, above, ball, precision
from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.fields import Json, choice, fields, integer, items, rational
from verify.kernel.formula import ONE, ZERO
from verify.kernel.frozen import frozen, locked
from verify.kernel.graph import residuals_of
from verify.kernel.intervals import Interval
from verify.kernel.ledger import Finding, Ledger
from verify.kernel.nodes import Apply, Form, Linear, Node, Product, Relu, rational_of, scaled
from verify.kernel.problem import Side
from verify.kernel.smooth.cache import GraphCache
from verify.kernel.smooth.images import Unbounded
from verify.kernel.smooth.limits import EVERYTHING, Empty, Limit, Limits
from verify.kernel.smooth.models import spread
from verify.kernel.smooth.prepared import outer_box
from verify.kernel.smooth.ranges import Ranges
from verify.kernel.smooth.series import Analytic, analytic, power

BITS, PIECES = 96, 24
_REMEMBERED = 2**15  # hulls, knots and chords; a cell shares most of them with its parent
_LENGTHS = {"split": 3, "end": 2, "narrow": 3}
_SQUARE = Analytic(power(ONE).series, lambda *_: arb(1), lambda z: z * z)  # for knots alone
Sides = tuple[tuple[mpq, mpq], ...]


class Unit(NamedTuple):
    """A node that is not linear, and the forms that it reads. Each has a multiplier."""

    node: int
    forms: tuple[Form, ...]


class Hull(NamedTuple):
    """The values of a unit's forms at some points, and there a ball for its own value.

    For one form the points rise, and between two neighbours the unit lies in the hull of those two.
    """

    points: tuple[tuple[mpq, ...], ...]
    balls: tuple[tuple[arb, ...], ...]
    values: tuple[arb, ...]


class Relaxation:
    """Of one side of a problem. Use inside `with precision(BITS)`."""

    def __init__(self, ledger: Ledger, side: Side) -> None:
        problem, (graph, residuals) = ledger.problem, ledger.shared(residuals_of)
        (part, *others), count = problem.region.parts, len(graph.inputs)
        if others or not (problem.is_extremum and part.is_bounded_box):
            raise Inapplicable("hulls bound an extremum on one bounded box")
        self.cache = GraphCache(graph.clone(), lambda: ledger.tick())
        self.objective: Form = frozen(scaled(side.sign, residuals[side.output]))
        self._partial = graph.partial
        self.nodes = self.cache.modelled(*self.objective)
        nonlinear = (n for n in self.nodes if n > count and type(graph.nodes[n]) is not Linear)
        self.units = frozen(tuple(Unit(n, self._forms(graph.nodes[n])) for n in nonlinear))
        self.forms = tuple(form for unit in self.units for form in unit.forms)
        sides = enumerate(outer_box(part, BITS), 1)
        self.box: Limits = frozen({node: Limit.closed(*ends) for node, ends in sides})
        self._places = {id(form): self.cache.graph.normalised(form) for form in self.forms}
        remembered = lru_cache(_REMEMBERED)
        self._hull, self._knot = remembered(self._new_hull), remembered(_knot)
        self._chord_error = remembered(_chord_error)

    def _forms(self, node: Node) -> tuple[Form, ...]:
        match node:
            case Relu():
                return (self.cache.alone(node.argument),)
            case Product():
                return (node.left,) if node.left == node.right else (node.left, node.right)
            case Apply() if _function(node):
                return node.args[:1]
        return ()

    def limited(self, limits: Limits, form: Form, values: Interval) -> Limits:
        """With one of `forms` held to `values`. Raises `Empty` if that leaves no points."""
        scale, node, threshold = self._places[id(form)]
        limit = Limit.closed(*values).image(1 / scale, threshold)
        return {**limits, node: limits.get(node, EVERYTHING).meet(limit)}

    def hulls(self, limits: Limits) -> list[Hull]:
        """One for each unit. Raises `Empty` or `Unbounded`."""

        def imposed(form: Form) -> Interval | None:
            scale, node, threshold = self._places.get(id(form), (ONE, 0, ZERO))
            return limits[node].image(scale, -scale * threshold).ends if node in limits else None

        ranges, found = Ranges(self.cache, limits, imposed), []
        for node in self._partial:
            ranges.node(node)
        for index, forms in self.units:
            self.cache.tick()
            sides = tuple(map(ranges.of, forms)) or (ranges.node(index),)
            if not all(isinstance(end, mpq) for side in sides for end in side):
                raise Unbounded(index)
            found.append(self._hull(index, cast(Sides, sides), len(forms)))
        return found

    def _new_hull(self, index: int, sides: Sides, count: int) -> Hull:
        """`sides` are the ranges of the node's `count` forms, or else of the node itself."""
        node, (low, high) = self.cache.graph.nodes[index], sides[0]
        if count == 0:
            return Hull(((), ()), ((), ()), (ball(low), ball(high)))
        if count == 2:
            points: list[tuple[mpq, ...]] = list(product(*sides))
            values = [ball(a * b) for a, b in points]
        elif isinstance(node, Relu):
            points = [(low,), (min(max(node.threshold, low), high),), (high,)]
            values = [ball(max(node.sign * (z - node.threshold), ZERO)) for (z,) in points]
        else:
            function = cast(Analytic, _function(node)) if isinstance(node, Apply) else _SQUARE
            knots = _knots(low, high)
            bends = [self._chord_error(function, a, b) for a, b in pairwise(knots)]
            errors = map(arb.max, [bends[0], *bends], [*bends, bends[-1]])
            balls, images = zip(*(self._knot(function, z) for z in knots))
            values = [image + spread(error) for image, error in zip(images, errors)]
            return Hull(tuple(zip(knots)), tuple(zip(balls)), tuple(values))
        return Hull(tuple(points), tuple(tuple(map(ball, each)) for each in points), tuple(values))

    def bound(
        self, limits: Limits, multipliers: Sequence[mpq], level: mpq | None = None
    ) -> tuple[Extended, Limits | None]:
        """An upper bound; and limits that the points above `level` meet, if there may be any."""
        try:
            hulls = {unit.node: (unit, hull) for unit, hull in zip(self.units, self.hulls(limits))}
        except Empty:
            return -INFINITY, None
        except Unbounded:
            return INFINITY, limits
        left, weights = list(map(ball, multipliers)), dict[int, arb]()
        total, heights, slopes = self._spread(self.objective, arb(1), weights), {}, {}
        for index in reversed(self.nodes):
            c, node = weights.get(index, arb(0)), self.cache.graph.nodes[index]
            if isinstance(node, Linear):
                total += self._spread(node.form, c, weights)
            elif index in hulls:
                unit, hull = hulls[index]
                terms = [c * value for value in hull.values]
                for place in reversed(range(len(unit.forms))):
                    total += self._spread(unit.forms[place], m := left.pop(), weights)
                    terms = [term - m * z[place] for term, z in zip(terms, hull.balls)]
                heights[index] = [term.upper() for term in terms]
                if not all(height.is_finite() for height in heights[index]):
                    return INFINITY, limits
                total += max(heights[index])
            else:
                low, high = cast("tuple[mpq, mpq]", limits[index].ends)
                total += (c * ball(low)).max(c * ball(high))
                slopes[index] = c
        upper = above(total)
        if level is None or not isinstance(upper, mpq):
            return upper, limits
        with suppress(Empty):
            if upper > level:
                return upper, self._narrowed(limits, hulls, heights, slopes, ball(upper - level))
        return upper, None

    def _spread(self, form: Form, scale: arb, weights: dict[int, arb]) -> arb:
        offset, terms = self.cache.weights(form)
        for node, c in terms:
            weights[node] = weights.get(node, 0) + scale * c
        return scale * offset

    def _narrowed(
        self,
        limits: Limits,
        hulls: Mapping[int, tuple[Unit, Hull]],
        heights: Mapping[int, list[arb]],
        slopes: Mapping[int, arb],
        room: arb,
    ) -> Limits:
        """A point is above the level only if no one term falls short of its top by `room`."""
        narrowed = dict(limits)
        for node, c in slopes.items():
            low, high = cast("tuple[mpq, mpq]", limits[node].ends)
            if isinstance(reach := above(room / c.abs_lower()), mpq):
                ends = (high - reach, high) if c > 0 else (low, low + reach)
                narrowed[node] = limits[node].meet(Limit.closed(*ends))
        found: Limits = narrowed
        for index, (unit, hull) in hulls.items():
            if len(unit.forms) == 1:
                least = max(heights[index]) - room
                kept = [k for k, height in enumerate(heights[index]) if not height < least]
                first, last = max(kept[0] - 1, 0), min(kept[-1] + 1, len(hull.points) - 1)
                ends = hull.points[first][0], hull.points[last][0]
                found = self.limited(found, unit.forms[0], ends)
        return found


def _function(node: Apply) -> Analytic | None:
    p = rational_of(node.args[1]) if node.function == "^" else None
    return analytic(node.function) if p is None else power(p)


def _knots(low: mpq, high: mpq) -> list[mpq]:
    """The ends, and the multiples of a power of 2 between them. The last may be repeated."""
    least = (high - low) / (PIECES - 1)
    step = mpq(2) ** (least.numerator.bit_length() - least.denominator.bit_length())
    step *= 1 + (step < least)
    return [low, *(min((low // step + k) * step, high) for k in range(1, PIECES)), high]


def _knot(function: Analytic, z: mpq) -> tuple[arb, arb]:
    return ball(z), function.image(ball(z))


def _chord_error(function: Analytic, a: mpq, b: mpq) -> arb:
    """A function is within |g''| h^2 / 8 of its chord."""
    return abs(function.coefficient(ball(a).union(ball(b)), 2)) * ball((b - a) ** 2 / 4)


def relaxations_of(ledger: Ledger) -> Callable[[Side], Relaxation]:
    """Use as `ledger.shared(relaxations_of)`."""
    return cache(lambda side: locked(Relaxation(ledger, side)))


def halves(relaxation: Relaxation, limits: Limits, place: int, at: mpq) -> list[Limits | None]:
    """The points at which that form is at most `at`, and at least `at`; None for no points."""
    found: list[Limits | None] = []
    for values in ((-INFINITY, at), (at, INFINITY)):
        try:
            found.append(relaxation.limited(limits, relaxation.forms[place], values))
        except Empty:
            found.append(None)
    return found


def _follow(relaxation: Relaxation, moves: list[Any]) -> Extended:
    pending, count = [relaxation.box], len(relaxation.forms)
    upper: Extended = -INFINITY
    for index, entry in enumerate(moves):
        place = f"moves[{index}]"
        kind = choice(next(iter(items(entry, place)), None), place, _LENGTHS)
        _, first, *rest = items(entry, place, _LENGTHS[kind])
        if not pending:
            raise Rejected(f"{place} has no cell left to act on")
        limits, value = pending.pop(), rational(rest[0], place) if rest else None
        if kind == "split":
            parts = halves(relaxation, limits, integer(first, place, 0, count - 1), mpq(value or 0))
        else:
            multipliers = [rational(m, place) for m in items(first, place, count)]
            bound, narrowed = relaxation.bound(limits, multipliers, value)
            upper = max(upper, bound if value is None else min(bound, value))
            parts = [] if value is None else [narrowed]
        pending += [part for part in reversed(parts) if part is not None]
    if pending:
        raise Rejected(f"the moves leave {len(pending)} cell(s) of the domain unvisited")
    return upper


def check_hulls(ledger: Ledger, step: Json) -> Finding:
    fields(step, "hulls", "rule output sign moves")
    side = Side(integer(step["output"], "output", 0, 2**31), integer(step["sign"], "sign", -1, 1))
    if side not in ledger.problem.sides:
        raise Rejected(f"the problem has no side with output {side.output} and sign {side.sign}")
    with precision(BITS):
        upper = _follow(ledger.shared(relaxations_of)(side), items(step["moves"], "moves"))
    return Finding(method="convex hulls of units", uppers={side: upper}, trusts=(RATIONALS, BALLS))
