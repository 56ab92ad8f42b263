"""What points say of an inequality: where it fails, and where it holds with no room to spare."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice, product
from random import Random

from flint import arb, arb_mat
from gmpy2 import mpq

from verify.kernel.balls import above, ball, enclose_call, enclose_constant, precision
from verify.kernel.calculus.inequalities import Inequality
from verify.kernel.errors import InputError
from verify.kernel.formula import ONE, ZERO, Real
from verify.kernel.graph import residuals_of
from verify.kernel.ledger import Ledger, Point
from verify.kernel.nodes import Apply, Constant, Form, Product, Relu, Step, forms_of, rational_of
from verify.search.calculus.naming import closed_form
from verify.search.sampling import inner_span
from verify.search.smooth.numbers import along, simplest

BITS = 448
_NARROW, _STEP, _CONVERGED = (arb(2) ** -bits for bits in (100, 96, 72))
_SHARES = [mpq(k, 13) for k in range(1, 13)] + [ONE / 2]
_SHARES += [share for k in (5, 9, 16) for share in (ONE / 2**k, 1 - ONE / 2**k)]
_SIZES = [mpq(2) ** k * 7 / 8 for k in (-10, -7, -4, -2, -1, 0, 1, 2, 3, 4, 5, 7, 10)]
_CLOSE = ONE / 2**200
_FAR = 3, 6, 12, 50, 100
_SAMPLES, _STARTS, _NEWTON_STEPS = 48, 4, 40


def evaluator(claim: Inequality) -> Callable[[Sequence[arb]], arb]:
    """Use inside `with precision(BITS)`."""
    graph, count = claim.graph, len(claim.box)

    def terms(form: Form) -> list[tuple[int, arb]]:
        return [(index, ball(c)) for index, c in form.items()]

    nodes = [(index, graph.nodes[index]) for index in graph.cone(claim.form) if index > count]
    known = {i: ball(enclose_constant(n.value)) for i, n in nodes if isinstance(n, Constant)}
    steps = [(i, n, list(map(terms, forms_of(n)))) for i, n in nodes if i not in known]
    root, nought = terms(claim.form), arb(0)
    known[0] = arb(1)

    def value(point: Sequence[arb]) -> arb:
        graph.tick()
        values = known | dict(enumerate(point, 1))
        for index, node, forms in steps:
            z = [sum([values[i] * c for i, c in form], nought) for form in forms]
            if type(node) is Product:
                values[index] = z[0] * z[1]
            elif type(node) is Apply:
                exact = map(rational_of, node.args[1:])
                others = (a if r is None else r for a, r in zip(z[1:], exact))
                values[index] = ball(enclose_call(node.function, [z[0], *others]))
            elif type(node) in (Relu, Step):
                values[index] = ball(enclose_call("relu" if type(node) is Relu else "heaviside", z))
            else:
                values[index] = z[0]
        return sum([values[i] * c for i, c in root], nought)

    return value


def nearly_vanishes(ledger: Ledger) -> bool:
    """Whether the first output's error is next to nothing at one inner point, or has no value."""
    (graph, roots), spans = ledger.shared(residuals_of), ledger.problem.region.parts[0].spans
    with precision(BITS), suppress(InputError):
        point = [ball(along(inner_span(span), mpq(3, 13))) for span in spans]
        return bool(abs(evaluator(Inequality(graph, roots[0], spans))(point)) < _NARROW**2)
    return True


def axes_of(claim: Inequality) -> list[int]:
    """Those that its form reads."""
    return [n - 1 for n in claim.graph.cone(claim.form) if 1 <= n <= len(claim.box)]


def is_zero(value: arb) -> bool:
    return bool(value.rad() < _NARROW and value.contains(0))


def approximately(x: Real | arb) -> mpq:
    return x if isinstance(x, mpq) else mpq(above((x if isinstance(x, arb) else _ball(x)).mid()))


def _ball(x: Real) -> arb:
    return ball(enclose_constant(x))


class Probe:
    """`is_thorough` climbs from the best samples; otherwise only ends and 0 are looked at."""

    def __init__(self, claim: Inequality, *, is_thorough: bool = True) -> None:
        self.claim, self._is_thorough = claim, is_thorough
        self.axes = axes_of(claim)
        self.ties: list[Point] = []
        self.has_unnamed_tie = self.vanishes = False
        self.counterexample: Point | None = None
        self.samples: list[tuple[arb, Point]] = []
        with precision(BITS):
            self._value = evaluator(claim)
            for point in self._points():
                if not self._note(point):
                    return
            self.vanishes = bool(self.ties) and not any(value < 0 for value, _ in self.samples)
            for start in self._starts() if is_thorough and not self.vanishes else ():
                if not self._note_peak(*self.peak(start)):
                    return

    def at(self, point: Point) -> arb:
        with precision(BITS), suppress(InputError):
            return self._value(list(map(_ball, point)))
        return arb.nan()

    def _note(self, point: Point) -> bool:
        if (value := self.at(point)) > 0:
            self.counterexample = None if self._is_stray(point) else point
        elif value < 0 or is_zero(value):
            self.samples.append((value, point))
            self.ties += [point] * (not value < 0 and point not in self.ties)
        return self.counterexample is None

    def _is_stray(self, point: Point) -> bool:
        """Whether it lies on a jump, which does not count."""
        if not self.claim.almost or Step not in map(type, self.claim.switches.values()):
            return False
        inward = (
            x + (self.grid(axis)[0] - approximately(x)) * _CLOSE if axis in self.axes else x
            for axis, x in enumerate(point)
        )
        return not self.at(tuple(inward)) > 0

    def _note_peak(self, point: Point, is_named: bool) -> bool:
        self.has_unnamed_tie |= not is_named and self._is_tiny(self.at(point))
        return self._note(point)

    def _is_tiny(self, value: arb) -> bool:
        sizes = sorted(-each.mid() for each, _ in self.samples if each < 0)
        return is_zero(value) or bool(sizes and abs(value) < _NARROW * sizes[len(sizes) // 4])

    def _holds(self, axis: int, x: Real) -> bool:
        low, high = self.claim.sides[axis]
        return low < approximately(x) < high

    def _special(self, axis: int) -> list[Real]:
        kinks = filter(None, map(self.claim.kink_of, islice(self.claim.switches.values(), 16)))
        inner = [ZERO, *(at for on, _, at in kinks if on == axis)] if axis in self.axes else []
        ends = (end for end in self.claim.box[axis] if end is not None)
        return list(dict.fromkeys([*(x for x in inner if self._holds(axis, x)), *ends])) or [ZERO]

    def grid(self, axis: int) -> list[mpq]:
        low, high = self.claim.sides[axis]
        if isinstance(low, mpq) and isinstance(high, mpq):
            low, high = (
                simplest(x - (high - low) / 2**40, x + (high - low) / 2**40) for x in (low, high)
            )
            found = [low + (high - low) * share for share in _SHARES]
            found += [sign * size for size in _SIZES for sign in (1, -1) if high - low > 8]
        else:
            start = next((end for end in (low, high) if isinstance(end, mpq)), ZERO)
            found = [
                start + sign * size * max(abs(start), ONE) for size in _SIZES for sign in (1, -1)
            ]
        return [x for x in found if self._holds(axis, x)] or [approximately(self._special(axis)[0])]

    def _points(self) -> Iterator[Point]:
        axes, random = range(len(self.claim.box)), Random(0)
        special = list(map(self._special, axes))
        grids = [self.grid(axis) if axis in self.axes else special[axis][:1] for axis in axes]
        yield tuple(grid[min(3 + axis, len(grid) - 1)] for axis, grid in enumerate(grids))
        corners = list(islice(product(*special), 4096))
        yield from corners[:1] + random.sample(corners[1:], min(len(corners) - 1, 2 * _SAMPLES))
        if self._is_thorough and len(self.axes) == 1:
            yield from product(*grids)
        elif self._is_thorough and self.axes:
            for _ in range(_SAMPLES + 8 * len(self.axes)):
                pools = (own if random.random() < 0.2 else g for own, g in zip(special, grids))
                yield tuple(random.choice(pool) for pool in pools)

    def _starts(self) -> list[Point]:
        found = self.samples
        if len(self.axes) == 1:
            row = sorted({p: (v, p) for v, p in found}.values(), key=self._place)
            heights = [value.mid() for value, _ in row]
            found = [
                s
                for i, s in enumerate(row)
                if all(h <= s[0].mid() for h in heights[max(i - 1, 0) : i + 2])
            ]
        best = sorted((each for each in found if each[0] < 0), key=lambda each: -each[0].mid())
        return [point for _, point in best[:_STARTS]] if self.axes else []

    def _place(self, sample: tuple[arb, Point]) -> mpq:
        return approximately(sample[1][self.axes[0]])

    def is_flat(self, point: Point, axis: int) -> bool:
        """Whether a tie at `point` goes on along `axis`."""
        others = self.grid(axis)[2::4][:3] or self.grid(axis)
        return all(is_zero(self.at((*point[:axis], x, *point[axis + 1 :]))) for x in others)

    @cached_property
    def far_ties(self) -> list[tuple[Point, int, int]]:
        """(start, axis, direction) of rays along which the form seems to tend to 0."""
        found = []
        bases = list(dict.fromkeys(p for _, p in self.samples[: 4 if self.axes[1:] else 1]))
        for base, axis, sign in product(bases, self.axes, (1, -1)):
            if self.claim.box[axis][sign > 0] is None:
                places = (approximately(base[axis]) + sign * 2**k for k in _FAR)
                values = (self.at((*base[:axis], x, *base[axis + 1 :])) for x in places)
                sharp = [value for value in values if is_zero(value) or value < 0 or value > 0][-2:]
                if sharp[1:] and (is_zero(sharp[1]) or abs(sharp[1]) * 2**10 < abs(sharp[0])):
                    found.append((base, axis, sign))
        return found

    @cached_property
    def near_ties(self) -> list[tuple[Point, int, int]]:
        """The same, of rays that end at a jump."""
        steps = (node for node in self.claim.switches.values() if isinstance(node, Step))
        jumps = dict.fromkeys((kink[0], kink[2]) for kink in map(self.claim.kink_of, steps) if kink)
        found = []
        for (_, base), (axis, at), sign in product(self.samples[:1], islice(jumps, 16), (1, -1)):
            beside = at + mpq(sign, 2**200)
            value = self.at((*base[:axis], beside, *base[axis + 1 :]))
            if self._holds(axis, beside) and self._is_tiny(value):
                found.append(((*base[:axis], at, *base[axis + 1 :]), axis, sign))
        return found

    @property
    def is_tied(self) -> bool:
        return bool(self.ties or self.has_unnamed_tie or self.far_ties or self.near_ties)

    # Climbing

    def peak(self, start: Point, *, to_the_top: bool = False) -> tuple[Point, bool]:
        """A local maximum, and whether its place is known exactly. It stops early once that is
        seen to lie above or well below 0, unless it is to go `to_the_top`."""
        with precision(BITS), suppress(InputError):
            here = [_ball(x).mid() for x in start]
            value = self._value(here).mid()
            for step in range(_NEWTON_STEPS):
                there, higher = self._newton(here, value)
                has_settled = all(abs(a - b) < _CONVERGED for a, b in zip(here, there))
                is_clear = higher > 0 or abs(higher - value) * 256 < abs(higher)
                here, value = there, higher
                if is_clear and not to_the_top:
                    break
                if has_settled or step % 4 == 3:
                    named = self._named(here, value, has_settled=has_settled)
                    if named is not None:
                        return named, True
                if has_settled:
                    break
            return self._inside(list(map(approximately, here)), start), False
        return start, False

    def _inside(self, point: Sequence[mpq], others: Point | None = None) -> Point:
        def placed(axis: int, x: mpq) -> Real:
            (low, high), span = self.claim.sides[axis], self.claim.box[axis]
            ends = zip(span, (low, high), (1, -1))
            near = (
                end for end, at, side in ends if end is not None and (x - mpq(at)) * side < _CLOSE
            )
            return next(near, x) if axis in self.axes else self._special(axis)[0]

        return tuple(placed(axis, x) for axis, x in enumerate(point))

    def _named(self, here: list[arb], value: arb, *, has_settled: bool) -> Point | None:
        rough = list(map(approximately, here))
        plays = (ONE / 2**bits for bits in (3, 8, 16, 32, 64))
        guesses = [self._inside([simplest(x - play, x + play) for x in rough]) for play in plays]
        if has_settled:
            names = [
                x
                if not self._holds(axis, x) or axis not in self.axes
                else closed_form(self.claim, axis, here[axis])
                for axis, x in enumerate(self._inside(rough))
            ]
            guesses += [tuple(x for x in names if x is not None)] * (None not in names)
        for guess in dict.fromkeys(guesses):
            there = self.at(guess)
            is_as_high = there.rad() < _NARROW and not there < value - _NARROW**3
            if is_zero(there) or (has_settled and is_as_high):
                return guess
        return None

    def _newton(self, here: list[arb], value: arb) -> tuple[list[arb], arb]:
        """One step uphill within the box, from differences."""

        def moved(*shifts: tuple[int, arb]) -> arb:
            point = list(here)
            for axis, shift in shifts:
                point[axis] = point[axis] + shift
            return self._value(point).mid()

        def clipped(axis: int, x: arb) -> arb:
            low, high = self.claim.sides[axis]
            x = x.max(ball(low)) if isinstance(low, mpq) else x
            return (x.min(ball(high)) if isinstance(high, mpq) else x).mid()

        sides = {a: (moved((a, _STEP)), moved((a, -_STEP))) for a in self.axes}
        slopes = {a: ((up - down) / (2 * _STEP)).mid() for a, (up, down) in sides.items()}
        free = [
            a
            for a, slope in slopes.items()
            if slope.is_finite() and abs(clipped(a, here[a] + slope.sgn()) - here[a]) > _STEP
        ]
        bends = arb_mat(len(free), len(free))
        for i, a in enumerate(free):
            bends[i, i] = (2 * value - sides[a][0] - sides[a][1]).mid() / _STEP**2
            for j, b in enumerate(free[:i]):
                mixed = sides[a][0] + sides[b][0] - value - moved((a, _STEP), (b, _STEP))
                bends[i, j] = bends[j, i] = mixed.mid() / _STEP**2
        gradient = [slopes[a] for a in free]
        length = sum((abs(slope) for slope in gradient), arb(0))
        directions = [[slope / length for slope in gradient]] if free else []
        with suppress(ZeroDivisionError, ValueError):
            solved = bends.solve(arb_mat([[slope] for slope in gradient])).entries()
            if sum((a * b for a, b in zip(solved, gradient)), arb(0)) > 0:
                directions.insert(0, solved)
        for direction, share in product(directions, (1, 4, 16, 256, 2**12, 2**20)):
            there = list(here)
            for axis, shift in zip(free, direction):
                there[axis] = clipped(axis, here[axis] + shift / share)
            if (higher := self._value(there)) > value:
                return there, higher.mid()
        return here, value
