"""Finds what an induction needs: the rates of a self-similar family, and an invariant."""

from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement
from math import prod
from random import Random
from typing import NamedTuple, cast

from gmpy2 import mpq

from verify.kernel.errors import Inapplicable
from verify.kernel.fields import Json
from verify.kernel.formula import ONE, ZERO, Formula, Variable, call
from verify.kernel.induction.cells import Unit, after, least_on, polyhedron, values_of
from verify.kernel.induction.inequalities import Tick
from verify.kernel.induction.rescaled import Rescaled, expansions, exponential
from verify.kernel.induction.rule import Theorem
from verify.kernel.induction.scheme import Scheme
from verify.kernel.induction.series import expand
from verify.kernel.piecewise.polytope import Cell, Point, independent, mixed
from verify.kernel.polynomial import Polynomial, affine_row, degree, value_at, weighted

_WIDENINGS = 6
_Pieces = Sequence[tuple[Cell, list[Polynomial]]]
_Place = tuple[int, int]  # layer, unit


class Invariant(NamedTuple):
    """What the user gave; None is left to the search."""

    state: tuple[str, ...]
    inequalities: tuple[Formula, ...] | None = None
    target: Formula | None = None


def find_rates(scheme: Scheme) -> list[list[mpq]]:
    """A weight c * b^n ties the rates at its two ends; a bias then fixes all that are tied."""
    templates, size = (*scheme.block, *scheme.last), len(scheme.block)
    ties: dict[_Place, list[tuple[_Place, mpq]]] = {}
    seeds: list[tuple[_Place, mpq]] = []
    for layer, template in enumerate(templates):
        values = expansions(scheme)[layer >= size]
        for unit, (row, bias) in enumerate(zip(template.weights, template.bias)):
            seeds += [
                ((layer, unit), 1 / base) for base in exponential(expand(bias, values), "a bias")
            ]
            for column, weight in enumerate(row):
                for base in exponential(expand(weight, values), "a weight"):
                    source = (layer or size) - 1, column
                    ties.setdefault(source, []).append(((layer, unit), 1 / base))
                    ties.setdefault((layer, unit), []).append((source, base))
    places = [[(i, unit) for unit in range(len(t.bias))] for i, t in enumerate(templates)]
    stack = [*seeds, *((place, ONE) for layer in places[::-1] for place in layer)][::-1]
    rates: dict[_Place, mpq] = {}
    while stack:
        place, rate = stack.pop()
        if place not in rates:
            rates[place] = rate
            stack += [(other, rate * factor) for other, factor in ties.get(place, [])]
    return [[rates[place] for place in layer] for layer in places]


def _form_of(unit: Unit) -> Polynomial:
    return {(1 + j,): c / abs(unit.weights[0][1]) for j, c in unit.weights}


def _read_forms(family: Rescaled) -> list[Polynomial]:
    """The combinations of a block's outputs that the next layer reads, each once."""
    forms: list[Polynomial] = []
    for unit in (*family.block[0], *family.last[0]):
        form = _form_of(unit)
        if form and form not in forms and weighted([(-1, form)]) not in forms:
            forms.append(form)
    return forms


def _lowest(form: Polynomial, pieces: _Pieces) -> mpq | None:
    values = [least_on(cell, after(form, point)) for cell, point in pieces]
    return None if None in values else min(value for value in values if value is not None)


def _kept_bounds(
    family: Rescaled, forms: Sequence[Polynomial], starts: _Pieces, tick: Tick
) -> list[tuple[Polynomial, mpq]]:
    """Start from each form's least value at the base. Lower those that a step breaks, then drop
    them, until the rest hold together."""
    bounds = [(form, low) for form in forms if (low := _lowest(form, starts)) is not None]
    widenings = 0
    while True:
        allowed = polyhedron(family.columns, [*_inequalities(bounds), *family.clock_bounds()])
        steps = list(family.steps(allowed, tick))
        reached = [(form, low, _lowest(form, steps)) for form, low in bounds]
        if all(new is not None and new >= low for _, low, new in reached):
            return bounds
        widenings += 1
        bounds = [
            (form, min(low, new))
            for form, low, new in reached
            if new is not None and (new >= low or widenings < _WIDENINGS)
        ]


def _inequalities(bounds: Sequence[tuple[Polynomial, mpq]]) -> list[Polynomial]:
    return [weighted([(1, form), (-low, {(): ONE})]) for form, low in bounds]


def _tied(total: Polynomial, tooth: Polynomial, starts: _Pieces) -> list[Polynomial]:
    """total - c * tooth, for the largest c > 0 that leaves its least value at the base alone."""
    low, foot = _lowest(total, starts), _lowest(tooth, starts)
    if low is None or foot is None:
        return []
    slopes = [
        (a - low) / (b - foot)
        for cell, point in starts
        if cell.is_bounded
        for a, b in zip(*(values_of(cell, after(form, point)) for form in (total, tooth)))
        if b > foot
    ]
    return [weighted([(1, total), (-min(slopes), tooth)])] if min(slopes, default=ZERO) else []


def _find_inequalities(theorem: Theorem, family: Rescaled, tick: Tick) -> list[Polynomial]:
    starts = [each for cell, _ in theorem.target_pieces(tick) for each in family.starts(cell, tick)]
    forms = [weighted([(sign, form)]) for form in _read_forms(family) for sign in (1, -1)]
    bounds = _kept_bounds(family, forms, starts, tick)
    # A running sum from which teeth are taken may keep its sign only by outweighing the next tooth.
    kept = [form for form, _ in bounds]
    rectified = [unit for unit in family.block[0] if unit.relu and unit.weights]
    signed = [form for form, low in bounds if low >= 0]
    sums = [form for form in map(_form_of, rectified) if form not in signed]
    teeth = [form for form in signed if weighted([(-1, form)]) in kept]
    if tied := [each for total in sums for tooth in teeth for each in _tied(total, tooth, starts)]:
        bounds = _kept_bounds(family, [*kept, *tied], starts, tick)
    return _inequalities(bounds)


def _inner_points(cell: Cell, count: int, random: Random) -> Iterator[Point]:
    for _ in range(count):
        generators = [*cell.rows, *cell.lines]
        point = mixed(generators, [mpq(random.randrange(1, 30)) for _ in generators])
        yield [x / point[0] for x in point]


def _find_target(
    theorem: Theorem, family: Rescaled, inequalities: list[Polynomial], rate: mpq, tick: Tick
) -> list[tuple[mpq, tuple[Polynomial, ...]]]:
    """The target as a sum of products of forms. Base and step are linear in the coefficients, and
    SymPy solves them at enough points of each piece."""
    targets = theorem.target_pieces(tick)
    if not any(target for _, target in targets):
        return []
    import sympy

    forms = _read_forms(family)
    forms = [
        forms[i] for i in independent([affine_row(f, family.columns) for f in forms], len(forms))
    ]
    orders = range(1 + max(degree(target) for _, target in targets))
    terms = [term for order in orders for term in combinations_with_replacement(forms, order)]
    terms += [({family.clock(base): ONE},) for base in family.clocks]

    def basis(point: Sequence[mpq]) -> list[mpq]:
        return [prod((value_at(form, point) for form in term), start=ONE) for term in terms]

    random, rows = Random(0), []
    starts = [(*each, target) for cell, target in targets for each in family.starts(cell, tick)]
    for cell, image, target in starts:
        for x in _inner_points(cell, 3 + len(terms) // len(starts), random):
            rows.append([*basis([value_at(f, x) for f in image]), value_at(target, x)])
    allowed = polyhedron(family.columns, [*inequalities, *family.clock_bounds()])
    steps = list(family.steps(allowed, tick))
    for cell, image in steps:
        for x in _inner_points(cell, 2 + 2 * len(terms) // len(steps), random):
            tick()
            moved = basis([value_at(f, x) for f in image])
            rows.append([*(new - rate * old for new, old in zip(moved, basis(x))), ZERO])
    unknowns = sympy.symbols(f"c:{len(terms)}")
    matrix = sympy.Matrix(
        [[sympy.Rational(int(x.numerator), int(x.denominator)) for x in r] for r in rows]
    )
    for solution in sympy.linsolve(matrix, unknowns):
        values = solution.subs(dict.fromkeys(unknowns, 0))
        return [(mpq(int(c.p), int(c.q)), term) for c, term in zip(values, terms) if c]
    raise Inapplicable("no polynomial in the block's outputs stays equal to the target")


class _Writer:
    """From rescaled coordinates back to the block's outputs and its index."""

    def __init__(self, family: Rescaled, state: Sequence[str]) -> None:
        self._family, self._state = family, state
        self._rates = [ONE, *family.state_rates, *family.clocks]

    def rate(self, form: Polynomial) -> mpq:
        return self._rates[max(form)[0]]

    def _sum(self, terms: Sequence[tuple[mpq, list[Formula]]]) -> Formula:
        signed = []
        for c, factors in terms:
            factors = [abs(c)] * (abs(c) != 1 or not factors) + factors
            term = factors[0] if len(factors) == 1 else call("*", *factors)
            signed.append(term if c > 0 else call("neg", term))
        return call("+", *signed) if len(signed) > 1 else next(iter(signed), ZERO)

    def _units(self, form: Polynomial) -> list[Formula]:
        """The form's terms in the block's outputs, divided by its rate^n."""
        terms = [
            self._timed(c, self._rates[m[0]] / self.rate(form), [Variable(self._state[m[0] - 1])])
            for m, c in sorted(form.items())
            if m and m[0] <= len(self._state)
        ]
        return [self._sum(terms)] if terms else []

    def _timed(self, c: mpq, base: mpq, factors: list[Formula]) -> tuple[mpq, list[Formula]]:
        """c * base^n * factors"""
        scheme = self._family.scheme
        index = Variable(scheme.index)
        power = call("^", base, index) if base > 1 else call("^", 1 / base, call("neg", index))
        start = cast(mpq, call("^", base, mpq(scheme.least + scheme.offset)))
        return c / start, [power] * (base != 1) + factors

    def inequality(self, form: Polynomial) -> Formula:
        constant = [self._timed(form[()], 1 / self.rate(form), [])] if () in form else []
        return self._sum([(ONE, self._units(form)), *constant])

    def target(self, terms: Sequence[tuple[mpq, Sequence[Polynomial]]], rate: mpq) -> Formula:
        return self._sum(
            [
                self._timed(
                    c,
                    prod(map(self.rate, forms), start=1 / rate),
                    [u for f in forms for u in self._units(f)],
                )
                for c, forms in terms
            ]
        )


def find_induction(theorem: Theorem, given: Invariant, tick: Tick) -> Json:
    rates = find_rates(theorem.scheme)
    family = Rescaled(theorem.scheme, rates)
    rate = family.output_rates[theorem.problem.output or 0]
    family.clock(rate)
    if given.inequalities is None:
        inequalities = _find_inequalities(theorem, family, tick)
    else:
        inequalities = [family.polynomial(f, given.state, None) for f in given.inequalities]
    writer, target = _Writer(family, given.state), given.target
    if target is None:
        target = writer.target(_find_target(theorem, family, inequalities, rate, tick), rate)
    return {
        "rule": "induction",
        "rates": [list(map(str, layer)) for layer in rates],
        "state": list(given.state),
        "inequalities": list(map(str, given.inequalities or map(writer.inequality, inequalities))),
        "target": str(target),
    }
