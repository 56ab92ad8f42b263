"""The rule `pieces`: list every piece of a piecewise polynomial, and take the supremum on each.

Unlike folding, this follows jumps and products that feed later units, and it merges nothing.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel.balls import BALLS, INFINITY, RATIONALS
from verify.kernel.errors import Inapplicable
from verify.kernel.fields import Json, fields
from verify.kernel.formula import ONE
from verify.kernel.graph import Graph, polynomial_residuals_of
from verify.kernel.ledger import Finding, Ledger
from verify.kernel.nodes import Form, Linear, Product, Relu, Step, argument_of
from verify.kernel.piecewise.extrema import Supremum
from verify.kernel.piecewise.merger import Enclosure
from verify.kernel.piecewise.polytope import Cell, cells_of, keep, split, values_on
from verify.kernel.piecewise.steps import read_digits, read_side
from verify.kernel.polynomial import (
    Polynomial,
    affine_row,
    degree,
    linear_factors,
    on_simplex,
    times,
    weighted,
)
from verify.kernel.problem import Side

Tick = Callable[[], None]


class _Piece(NamedTuple):
    """The points of `cell` at which every function in `strict` is positive. There are some."""

    cell: Cell
    strict: tuple[Sequence[mpq], ...]
    values: dict[int, Polynomial]


def polynomial_range(cell: Cell, polynomial: Polynomial, tick: Tick) -> Enclosure:
    """Bounds below and above on all its values."""
    suprema = Supremum(10, tick), Supremum(10, tick)
    for supremum, sign in zip(suprema, (-1, 1)):
        supremum.add(cell, weighted([(sign, polynomial)]))
    return Enclosure(-suprema[0].finish().upper, suprema[1].finish().upper)


def vanishes_on(polynomial: Polynomial, cell: Cell) -> bool:
    generators = [*cell.rows, *cell.lines]
    return not polynomial or on_simplex(polynomial, generators, degree(polynomial)).is_zero()


def by_sign(cell: Cell, polynomial: Polynomial, tick: Tick) -> Iterator[tuple[Cell, int | None]]:
    """Parts of the cell, each with a sign s such that s * polynomial >= 0 on it, or None."""
    size = len(cell.rows[0])
    if degree(polynomial) <= 1:
        halves = split(cell, values_on(cell, affine_row(polynomial, size)))
        yield from ((half, sign) for half, sign in zip(halves, (-1, 1)) if half is not None)
        return
    parts = [cell]
    for factor in linear_factors(polynomial):
        parts = [half for part in parts for half, _ in by_sign(part, factor, tick)]
    for part in parts:
        low, high, *_ = polynomial_range(part, polynomial, tick)
        yield part, 1 if low >= 0 else -1 if high <= 0 else None


def _through_relu(piece: _Piece, z: Polynomial, tick: Tick) -> Iterator[tuple[_Piece, Polynomial]]:
    for part, sign in by_sign(piece.cell, z, tick):
        if sign is None:
            raise Inapplicable("a unit switches on a curved surface")
        yield piece._replace(cell=part), z if sign > 0 else {}


def _through_step(piece: _Piece, z: Polynomial, tick: Tick) -> Iterator[tuple[_Piece, Polynomial]]:
    cell = piece.cell
    if degree(z) > 1:
        low, high, *_ = polynomial_range(cell, z, tick)
        if low < 0 <= high:
            raise Inapplicable("a unit jumps on a curved surface")
        yield piece, {(): ONE} if low >= 0 else {}
        return
    function = affine_row(z, len(cell.rows[0]))
    # The part where z >= 0 may be a mere face. If each strict function is positive somewhere on
    # it, all are in its relative interior.
    on = keep(cell, function)
    if on is not None and all(any(values_on(on, strict)) for strict in piece.strict):
        yield piece._replace(cell=on), {(): ONE}
    opposite = [-c for c in function]
    if (off := split(cell, values_on(cell, opposite))[1]) is not None:
        yield _Piece(off, (*piece.strict, opposite), piece.values), {}


def pieces_of(
    graph: Graph, form: Form, start: Sequence[Cell], tick: Tick
) -> Iterator[tuple[Cell, Polynomial]]:
    """Cells that cover `start`, each with the polynomial that `form` equals on a dense part of it.

    Every point lies in such a part, so the two have the same supremum and the same integrals.
    """
    order = [index for index in graph.cone(form) if index > len(graph.inputs)]
    sources: dict[int, Polynomial] = {
        j: {(j,) if j else (): ONE} for j in range(len(graph.inputs) + 1)
    }
    stack = [(0, _Piece(cell, (), dict(sources))) for cell in start]
    while stack:
        tick()
        position, piece = stack.pop()

        def value(form: Form, values: dict[int, Polynomial] = piece.values) -> Polynomial:
            return weighted((c, values[node]) for node, c in form.items())

        if position == len(order):
            yield piece.cell, value(form)
            continue
        node = graph.nodes[order[position]]
        if isinstance(node, Linear):
            outcomes = [(piece, value(node.form))]
        elif isinstance(node, Product):
            outcomes = [(piece, times(value(node.left), value(node.right)))]
        elif isinstance(node, Relu | Step):
            through = _through_relu if isinstance(node, Relu) else _through_step
            outcomes = list(through(piece, value(argument_of(node)), tick))
        for part, polynomial in outcomes:
            values = part.values if len(outcomes) == 1 else dict(part.values)
            values[order[position]] = polynomial
            stack.append((position + 1, part._replace(values=values)))


class _Suprema:
    """By side and digits. One pass over the pieces serves both signs of an output."""

    def __init__(self, ledger: Ledger) -> None:
        self._known: dict[tuple[Side, int], Supremum] = {}


def check_pieces(ledger: Ledger, step: Json) -> Finding:
    """With "lower", it also bounds the side from below, without a witness."""
    fields(step, "pieces", "rule output sign digits", "lower")
    problem = ledger.problem
    if problem.measure.orders != (0,) or problem.measure.p != INFINITY:
        raise Inapplicable(f"the rule pieces does not bound the norm {problem.norm}")
    (graph, forms), known = ledger.shared(polynomial_residuals_of), ledger.shared(_Suprema)._known
    side, digits = read_side(problem, step), read_digits(step)
    if (side, digits) not in known:
        suprema = {
            s: Supremum(digits, ledger.tick) for s in problem.sides if s.output == side.output
        }
        least = 0 if problem.is_extremum else problem.network.inputs  # dimensions that count
        if not (start := [cell for cell in cells_of(problem.region) if cell.dimension >= least]):
            raise Inapplicable("the domain has measure zero")
        for cell, polynomial in pieces_of(graph, forms[side.output], start, ledger.tick):
            for sign in problem.measure.signs if cell.dimension >= least else ():
                supremum = suprema[problem.side(side.output, sign)]
                supremum.add(cell, weighted([(sign, polynomial)]))
        known.update({(each, digits): supremum.finish() for each, supremum in suprema.items()})
    found = known[side, digits]
    curved = graph.degree(forms[side.output]) > 2
    return Finding(
        method="every piece in turn",
        uppers={side: found.upper},
        lower=found.lower if step.get("lower") is True else -INFINITY,
        trusts=(RATIONALS, BALLS) if curved else (RATIONALS,),
        notes=[Enclosure(found.lower, found.upper, found.peak)],
    )
