"""The rule `kinks`: the total variation of the derivative, and the linear pieces, in one input.

Cells are not pieces, since the slope need not change where two cells meet. So each meeting point is
followed through the later stages with its two one-sided derivatives, and equal ones are counted
together.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel.balls import INFINITY, to_fmpq
from verify.kernel.errors import Inapplicable
from verify.kernel.fields import Json, fields
from verify.kernel.formula import ZERO
from verify.kernel.ledger import Finding, Ledger
from verify.kernel.piecewise.fold import rewritten, switched
from verify.kernel.piecewise.integrals import variation_on_unit_interval
from verify.kernel.piecewise.polytope import Cell, Point, intervals_of
from verify.kernel.piecewise.stages import Program, Stage
from verify.kernel.piecewise.steps import read_digits, read_side
from verify.kernel.piecewise.tallied import folded_cells, program_of, require_norm, trusted
from verify.kernel.piecewise.tallies import Frame, Tallies
from verify.kernel.polynomial import degree, derivative, on_line, value_at


class _Joint(NamedTuple):
    """A point where cells meet, its row's rates towards each side, and how many are like it."""

    row: Point
    sides: tuple[Point, Point]
    copies: int


def _span(cell: Cell) -> tuple[Point, Point, mpq | None, mpq | None]:
    """A vertex, the row's rate per unit of input, and how far the cell reaches back and on."""
    origin = next(row for row in cell.rows if row[0])
    other = next(row for row in (*cell.rows, *cell.lines) if row is not origin)
    step = [a - other[0] * b for a, b in zip(other, origin)]
    length = abs(step[1])
    rate = [a / length for a in step]
    return origin, rate, None if cell.lines else ZERO, length if other[0] else None


class _Copies(Tallies[int]):
    """Counts cells of equal length, and notes the joints that each stage makes."""

    initial = 1
    difference_degree = 1  # an affine term changes no jump in the slope

    def __init__(self) -> None:
        self.born: dict[int, list[_Joint]] = defaultdict(list)

    def likeness(self, frame: Frame, objective: mpq) -> Hashable:
        return abs(frame[1][1] - frame[0][1])

    def merged(self, kept: int, other: int, shift: mpq, frame: Frame, other_frame: Frame) -> int:
        return kept + other

    def observe(self, number: int, states: Sequence[tuple[Cell, int]]) -> None:
        for cell, copies in states:
            origin, rate, back, on = _span(cell)
            switches = self.program.stages[number].switches
            for t in {(level - origin[j]) / rate[j] for j, level, _ in switches if rate[j]}:
                if (back is None or back < t) and (on is None or t < on):
                    row = [a + t * b for a, b in zip(origin, rate)]
                    self.born[number].append(_Joint(row, (rate, [-a for a in rate]), copies))


def _advanced(stage: Stage, joint: _Joint) -> _Joint:
    """A unit at its threshold is active on the side towards which its argument grows."""

    def side(rate: Point) -> Point:
        outputs = []
        for column, threshold, sign in stage.switches:
            z = sign * (joint.row[column] - threshold), sign * rate[column]
            outputs.append(z[1] if z > (ZERO, ZERO) else ZERO)
        return rewritten(stage, rate, outputs)

    return _Joint(
        switched(stage, joint.row), (side(joint.sides[0]), side(joint.sides[1])), joint.copies
    )


def _jumps(ledger: Ledger, program: Program, born: dict[int, list[_Joint]]) -> Counter[mpq]:
    """How often the residual's slope jumps by each amount."""
    alike: dict[tuple[mpq, Hashable], _Joint] = {}  # by the jump so far, and the future
    for number, stage in enumerate(program.stages):
        live = slice(program.first_live, program.first_live + stage.live)
        joints, alike = [*alike.values(), *born[number]], {}
        for old in joints:
            ledger.tick()
            row, sides, copies = joint = _advanced(stage, old)
            # The two one-sided rates of the objective add up to the jump in its slope.
            jump = sum((value_at(derivative(program.polynomial, s), row) for s in sides), ZERO)
            key = jump, (tuple(row[live]), *sorted(tuple(side[live]) for side in sides))
            alike[key] = joint._replace(copies=copies + (alike[key].copies if key in alike else 0))
    jumps: Counter[mpq] = Counter()
    for (jump, _), joint in alike.items():
        jumps[abs(jump)] += joint.copies
    return jumps


def check_kinks(ledger: Ledger, step: Json) -> Finding:
    """Over several disjoint intervals, the value is the sum of theirs."""
    fields(step, "kinks", "rule output digits", "active inactive apart cells")
    require_norm(ledger, "variation", "pieces")
    problem, digits = ledger.problem, read_digits(step)
    if problem.network.inputs != 1:
        raise Inapplicable("pieces and variation are measured in one input only")
    program, intervals = program_of(ledger, step), intervals_of(problem.region)
    tallies, low, high, infinite = _Copies(), ZERO, ZERO, False
    start = [cell for cell in intervals if cell.dimension == 1]
    for cell, copies in folded_cells(ledger, step, program, start, tallies):
        if degree(program.polynomial) <= 1:
            continue
        origin, rate, _, length = _span(cell)
        slope = on_line(program.polynomial, origin, [a * (length or 1) for a in rate]).derivative()
        if slope.degree() > 0 and problem.norm == "pieces":
            raise Inapplicable("the function is not piecewise linear")
        if length is None:
            infinite |= slope.degree() > 0
        else:
            least, most = variation_on_unit_interval(slope / to_fmpq(length), digits)
            low, high = low + copies * least, high + copies * most
    method = "kinks counted on merged cells"
    if infinite:
        return Finding(method=method, lower=INFINITY)
    jumps = _jumps(ledger, program, tallies.born)
    if problem.norm == "pieces":
        low = high = mpq(jumps.total() - jumps[ZERO]) + len(intervals)
    else:
        total = sum((jump * copies for jump, copies in jumps.items()), ZERO)
        low, high = low + total, high + total
    trusts = trusted(ledger, exact=low == high)
    return Finding(method=method, uppers={read_side(problem, step): high}, lower=low, trusts=trusts)
