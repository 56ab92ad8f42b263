"""Proof by induction that an error bound holds for every member of a family.

The invariant speaks of the outputs of the block with index k: linear inequalities, and a polynomial
in them that equals the target. Base and step are checked on every linear piece, by exact polynomial
arithmetic. The last layers are then bounded over all that the invariant allows.
"""

from collections.abc import Iterator
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel.balls import BALLS, INFINITY, RATIONALS, Extended
from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.fields import Json, fields, items, rational, text
from verify.kernel.formula import ONE, ZERO, Formula, Variable, call
from verify.kernel.graph import Graph as Circuit
from verify.kernel.induction.cells import affine_pieces, after, least_on, polyhedron, values_of
from verify.kernel.induction.inequalities import Tick, decide_for_all
from verify.kernel.induction.rescaled import COUNT, Rescaled
from verify.kernel.induction.scheme import Scheme
from verify.kernel.parser import parse_formula
from verify.kernel.piecewise.pieces import pieces_of, polynomial_range, vanishes_on
from verify.kernel.piecewise.polytope import Cell, cells_of
from verify.kernel.polynomial import (
    Polynomial,
    degree,
    weighted,
)
from verify.kernel.problem import Problem
from verify.kernel.verdict import Verdict


class Theorem(NamedTuple):
    """For every member, the value of `problem` stands in `relation` to `bound`.

    `problem` holds the least member; `bound` is a formula in the parameter.
    """

    scheme: Scheme
    problem: Problem
    relation: str
    bound: Formula

    def __str__(self) -> str:
        name, least = self.scheme.parameter, self.scheme.least
        return f"{self.problem} {self.relation} {self.bound} for all whole {name} >= {least}"

    def target_pieces(self, tick: Tick) -> list[tuple[Cell, Polynomial]]:
        problem = self.problem
        if not (problem.is_extremum and isinstance(problem.target, tuple) and problem.outputs == 1):
            raise Inapplicable("induction bounds the distance of one output from a formula")
        circuit = Circuit(problem.network.inputs)
        form = circuit.formula(
            problem.target[0], dict(zip(problem.region.variables, circuit.inputs))
        )
        return list(pieces_of(circuit, form, cells_of(problem.region), tick))


class _Invariant(NamedTuple):
    inequalities: dict[str, Polynomial]  # each >= 0, by its text
    target: Polynomial
    target_text: str

    def require(self, stage: str, cell: Cell, point: list[Polynomial], target: Polynomial) -> None:
        for written, inequality in self.inequalities.items():
            if (least := least_on(cell, after(inequality, point))) is None or least < 0:
                raise Rejected(f"{stage} fails: {written} >= 0 does not follow")
        gap = weighted([(1, after(self.target, point)), (-1, target)])
        if not vanishes_on(gap, cell):
            raise Rejected(f"{stage} fails: target = {self.target_text} does not follow")


def _between(
    value: Polynomial, low: Extended, high: Extended, unit: tuple[int, ...]
) -> Iterator[Polynomial]:
    for sign, end in ((1, low), (-1, high)):
        if isinstance(end, mpq):
            yield weighted([(sign, value), (-sign * end, {unit: ONE})])


def _last_pieces(
    family: Rescaled,
    invariant: _Invariant,
    output: int,
    heights: tuple[Extended, Extended],
    tick: Tick,
) -> list[tuple[Cell, Polynomial]]:
    """Output minus target, with the target as one more coordinate. It is tied to the others by its
    own range, and by its range of distances from each affine map that the last layers can be."""
    unit = family.clock(family.output_rates[output])  # first, since it may add a column
    bounds = [*invariant.inequalities.values(), *family.clock_bounds()]
    allowed = polyhedron(family.columns, bounds)
    target: Polynomial = {(family.columns,): ONE}
    bounds += _between(target, *heights, unit)
    pieces = affine_pieces(allowed, family.last, family.state(), tick)
    for terms in {frozenset(values[output].items()) for _, values in pieces}:
        affine = dict(terms)
        low, high, *_ = polynomial_range(
            allowed, weighted([(1, affine), (-1, invariant.target)]), tick
        )
        bounds += _between(weighted([(1, affine), (-1, target)]), low, high, ())
    pieces = affine_pieces(
        polyhedron(family.columns + 1, bounds), family.last, family.state(), tick
    )
    return [(cell, weighted([(1, values[output]), (-1, target)])) for cell, values in pieces]


def _least_multiple(
    pieces: list[tuple[Cell, Polynomial]], sign: int, clock: Polynomial
) -> mpq | None:
    """A constant c with sign * error <= c * clock on every piece, as small as can be."""
    ratios = []
    for cell, error in pieces:
        values = values_of(cell, error)
        if any(values[len(cell.rows) :]):
            return None
        for value, unit in zip(values, values_of(cell, clock)):
            if unit:
                ratios.append(sign * value / unit)
            elif sign * value > 0:
                return None
    return max(ratios, default=ZERO)


def _conclusion(
    theorem: Theorem, family: Rescaled, pieces: list[tuple[Cell, Polynomial]], sign: int, tick: Tick
) -> str:
    scheme, rate = theorem.scheme, family.output_rates[theorem.problem.output or 0]
    flipped = theorem.problem.norm == "min"
    if theorem.relation[0] != (">" if flipped else "<"):
        raise Inapplicable("induction bounds the error from one side only; claim an inequality")
    limit, found = call("neg", theorem.bound) if flipped else theorem.bound, []
    for base in sorted((ONE, *family.clocks)):
        if (c := _least_multiple(pieces, sign, {family.clock(base): ONE})) is not None:
            growth = base / rate
            power = call("^", growth, Variable(scheme.parameter))
            found.append(
                call("*", call("/", c, call("^", growth, mpq(scheme.least))), power)
                if c and growth != 1
                else c
            )
            least = {scheme.parameter: scheme.least}
            if decide_for_all(found[-1], "<" + theorem.relation[1:], limit, least, tick):
                return f"{'net - target' if sign > 0 else 'target - net'} <= {found[-1]}"
    shown = f"only the bound {found[0]}" if found else "no bound"
    raise Rejected(f"the conclusion fails: the invariant gives {shown} on the error")


def check_induction(theorem: Theorem, step: Json, tick: Tick) -> Verdict:
    """Raises `Rejected`, naming the part of the proof that fails."""
    fields(step, "induction", "rule rates state inequalities target")
    scheme, output = theorem.scheme, theorem.problem.output or 0
    if step["rule"] != "induction" or theorem.problem.network != scheme.network(scheme.least):
        raise Rejected("the proof must be an induction, and the network the family's least member")
    rates = [
        [rational(r, "rates") for r in items(each, "rates")]
        for each in items(step["rates"], "rates")
    ]
    family, targets = Rescaled(scheme, rates), theorem.target_pieces(tick)
    names = [text(name, "state") for name in items(step["state"], "state", len(family.state_rates))]
    if len({*names, scheme.index, COUNT}) != len(names) + 2:
        raise Rejected("the block's outputs and the index need different names")
    rate = family.output_rates[output]

    def polynomial(written: object, rate: mpq | None) -> Polynomial:
        return family.polynomial(
            parse_formula(text(written, "invariant"), (*names, scheme.index)), names, rate
        )

    inequalities = {
        text(each, "inequalities"): polynomial(each, None)
        for each in items(step["inequalities"], "inequalities")
    }
    invariant = _Invariant(inequalities, polynomial(step["target"], rate), step["target"])

    start = f"{scheme.index} = {scheme.least + scheme.offset}"
    low: Extended = INFINITY
    high: Extended = -INFINITY
    for cell, target in targets:
        least, most, *_ = polynomial_range(cell, target, tick)
        low, high = min(low, least), max(high, most)
        for piece, point in family.starts(cell, tick):
            invariant.require(f"the base {start}", piece, point, target)
    allowed = polyhedron(family.columns, [*inequalities.values(), *family.clock_bounds()])
    for piece, point in family.steps(allowed, tick):
        stage = f"the step from {scheme.index} to {scheme.index} + 1"
        invariant.require(stage, piece, point, weighted([(rate, invariant.target)]))
    pieces = _last_pieces(family, invariant, output, (low, high), tick)
    conclusions = [
        _conclusion(theorem, family, pieces, sign, tick) for _, sign in theorem.problem.sides
    ]
    curved = max(degree(each) for each in (invariant.target, *(t for _, t in targets))) > 2
    return Verdict(
        status="proved",
        statement=str(theorem),
        method="induction over the repeated block",
        trusts=(RATIONALS, BALLS) if curved else (RATIONALS,),
        scope="all",
        outline=(
            f"invariant, for the outputs {', '.join(names)} of block {scheme.index}",
            *(f"  {written} >= 0" for written in inequalities),
            f"  target = {step['target']}",
            f"it holds at {start}, and each block keeps it",
            *(f"so {line}" for line in conclusions),
        ),
    )
