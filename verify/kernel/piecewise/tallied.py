"""The cells of one output's residual, each with a tally of the cells that were merged into it."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from gmpy2 import mpq

from verify.kernel.balls import BALLS, RATIONALS
from verify.kernel.derivatives import smoothness
from verify.kernel.errors import Inapplicable, InputError
from verify.kernel.fields import Json
from verify.kernel.formula import Real, call
from verify.kernel.ledger import Ledger
from verify.kernel.piecewise.fold import Fold
from verify.kernel.piecewise.merger import CellMerger, GuardsFailed
from verify.kernel.piecewise.pieces import pieces_of
from verify.kernel.piecewise.polytope import Cell
from verify.kernel.piecewise.stages import Program
from verify.kernel.piecewise.steps import read_assumptions, read_effort, read_side
from verify.kernel.piecewise.tallies import Tallies
from verify.kernel.polynomial import Polynomial
from verify.kernel.reals import enclose_real

T = TypeVar("T")


def require_norm(ledger: Ledger, *norms: str) -> None:
    if ledger.problem.norm not in norms:
        raise Inapplicable(f"this rule does not bound the norm {ledger.problem.norm}")


def require_derivatives(ledger: Ledger, step: Json) -> None:
    """Of every order that the norm takes, as functions."""
    merger, order = ledger.shared(CellMerger), max(ledger.problem.measure.orders)
    objective = merger.objective(read_side(ledger.problem, step))
    if order and order > smoothness(merger.graph, [objective]) + 1:
        broken = "the function" if order == 1 else f"a derivative below order {order}"
        raise Inapplicable(f"{broken} may jump, so its slopes do not tell how it varies")


def trusted(ledger: Ledger, *, exact: bool) -> tuple[str, ...]:
    """Above degree two, even an exact result may rest on roots that Arb has isolated."""
    merger = ledger.shared(CellMerger)
    low = all(merger.graph.degree(form) <= 2 for form in merger.residuals)
    return (RATIONALS,) if exact and low else (RATIONALS, BALLS)


def root_of(power: mpq, digits: int, p: int = 2) -> tuple[Real, mpq, mpq]:
    """As a formula, and between bounds."""
    try:
        root = call("sqrt", power) if p == 2 else call("^", power, mpq(1, p))
        return root, *enclose_real(root, digits)
    except InputError:
        raise Inapplicable("a power of the value is too long a number") from None


def program_of(ledger: Ledger, step: Json) -> Program:
    merger = ledger.shared(CellMerger)
    objective = merger.objective(read_side(ledger.problem, step))
    return merger.program(objective, read_assumptions(merger.graph, step), read_effort(step))


def folded_cells(
    ledger: Ledger, step: Json, program: Program, start: Sequence[Cell], tallies: Tallies[T]
) -> Iterator[tuple[Cell, T]]:
    """Raises at the end if a guard failed, so it must be read to the end."""
    fold = Fold(program, tallies, ledger.tick, read_effort(step).cells)
    for state in fold.cells(start):
        ledger.tick()
        if not fold.failed:
            yield state
    if fold.failed:
        raise GuardsFailed(fold.failed)


def tallied_cells(
    ledger: Ledger, step: Json, start: Sequence[Cell], tallies: Tallies[T]
) -> Iterator[tuple[Cell, Polynomial, T]]:
    """By folding where that applies, and otherwise piece by piece."""
    try:
        program = program_of(ledger, step)
    except Inapplicable:
        merger = ledger.shared(CellMerger)
        objective = merger.objective(read_side(ledger.problem, step))
        for cell, polynomial in pieces_of(merger.graph, objective, start, ledger.tick):
            yield cell, polynomial, tallies.initial
        return
    for cell, tally in folded_cells(ledger, step, program, start, tallies):
        yield cell, program.polynomial, tally
