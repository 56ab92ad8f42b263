"""Compiles and folds forms over a problem's graph, with every assumed sign checked."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, cast

from gmpy2 import mpq

from verify.kernel.balls import RATIONALS, Extended
from verify.kernel.errors import Rejected
from verify.kernel.formula import ONE, ZERO
from verify.kernel.frozen import locked
from verify.kernel.graph import Graph, polynomial_residuals_of
from verify.kernel.ledger import Ledger
from verify.kernel.nodes import CONSTANT, Form, Relu, argument_of, combined, scaled
from verify.kernel.piecewise.extrema import Peak, Supremum
from verify.kernel.piecewise.fold import Fold
from verify.kernel.piecewise.merging import TooManyCells
from verify.kernel.piecewise.polytope import cells_of
from verify.kernel.piecewise.stages import (
    Assumptions,
    Program,
    check_foldable,
    compile_stages,
    without_identities,
)
from verify.kernel.piecewise.tallies import ExtremeTallies, LooseTallies
from verify.kernel.polynomial import weighted
from verify.kernel.problem import Side


class GuardsFailed(Rejected):
    def __init__(self, units: Iterable[int]) -> None:
        self.units = frozenset(units)
        super().__init__(f"node {min(self.units)} is not shown to keep the sign that is assumed")


class Enclosure(NamedTuple):
    lower: Extended
    upper: Extended
    peak: Peak | None = None
    trusts: tuple[str, ...] = (RATIONALS,)


class Effort(NamedTuple):
    digits: int
    cells: int | None = None
    apart: frozenset[int] = frozenset()  # assumed units whose sign takes a fold of its own
    loose: bool = False
    pruned: bool = False


def tainted(graph: Graph, cone: Sequence[int], failed: Iterable[int]) -> set[int]:
    """`failed`, and the nodes of `cone` that depend on them."""
    nodes = set(failed)
    for index in cone[cone.index(min(nodes)) :] if nodes else ():
        if not nodes.isdisjoint(graph.operands[index]):
            nodes.add(index)
    return nodes


class CellMerger:
    """Suprema of forms over the problem's graph. What one run proves serves the later ones."""

    def __init__(self, ledger: Ledger) -> None:
        self.graph, forms = ledger.shared(polynomial_residuals_of)
        self.residuals = [without_identities(self.graph, form) for form in forms]
        self._ledger = ledger
        self._held: dict[int, bool] = {}
        self._shown: set[tuple[int, bool]] = set()  # by folds of their own
        self._suprema: list[tuple[Form, Effort, Supremum]] = []
        locked(self.graph)
        locked(self)

    def supremum(self, objective: Form, assumptions: Assumptions, effort: Effort) -> Enclosure:
        form, cone, assumed = self._simplified(objective, assumptions)
        constant = form.pop(CONSTANT, ZERO)
        if not (form or assumed or any(part.cuts for part in self._ledger.problem.region.parts)):
            return Enclosure(constant, constant)
        known = (s for f, d, s in self._suprema if d == effort and f == form)
        found = next(known, None) if assumed.items() <= self._held.items() else None
        found = found or self._run(form, cone, assumed, effort)
        lower, upper = (
            v + constant if isinstance(v, mpq) else v for v in (found.lower, found.upper)
        )
        return Enclosure(lower, upper, found.peak, found.trusts)

    def program(self, objective: Form, assumptions: Assumptions, effort: Effort) -> Program:
        """It computes `objective` if its guards hold."""
        return self._compiled(*self._simplified(objective, assumptions), effort)

    def _simplified(
        self, objective: Form, assumptions: Assumptions
    ) -> tuple[Form, list[int], Assumptions]:
        """What is left of `objective` under the assumptions, its cone, and those that matter."""
        cone = self.graph.cone(objective)
        assumed = {unit: assumptions[unit] for unit in cone if unit in assumptions}
        return self.graph.opened(objective, assumed), cone, assumed

    def _compiled(
        self, form: Form, cone: list[int], assumed: Assumptions, effort: Effort
    ) -> Program:
        check_foldable(self.graph, cone)
        for unit in sorted(effort.apart.intersection(assumed)):
            self._show_sign(unit, assumed, effort)
        return compile_stages(self.graph, form, cone, assumed, unguarded=effort.apart)

    def _show_sign(self, unit: int, assumed: Assumptions, effort: Effort) -> None:
        """Sharper than a guard. It involves earlier nodes only, so the argument is no circle."""
        if (unit, assumed[unit]) in self._shown:
            return
        wrong_way = scaled(
            -1 if assumed[unit] else 1, argument_of(cast(Relu, self.graph.nodes[unit]))
        )
        try:
            found = self.supremum(wrong_way, assumed, effort._replace(pruned=True))
        except TooManyCells:
            raise GuardsFailed([unit]) from None
        if not found.upper <= 0:
            raise GuardsFailed([unit])
        self._shown.add((unit, assumed[unit]))

    def _run(self, form: Form, cone: list[int], assumed: Assumptions, effort: Effort) -> Supremum:
        ledger = self._ledger
        start = cells_of(ledger.problem.region)
        program = self._compiled(form, cone, assumed, effort)
        tallies = LooseTallies() if effort.loose else ExtremeTallies()
        fold = Fold(program, tallies, ledger.tick, effort.cells, pruned=effort.pruned)
        highest, lowest = Supremum(effort.digits, ledger.tick), Supremum(effort.digits, ledger.tick)
        both = ledger.problem.norm == "sup" and not effort.pruned
        negated = weighted([(-1, program.polynomial)])
        for cell, extremes in fold.cells(start):
            ledger.tick()
            highest.add(cell, program.polynomial, extremes.high, extremes.to_high)
            if both:
                lowest.add(cell, negated, -extremes.low, extremes.to_low)
        # The run computed every node correctly, up to the first failed guard on the way to it.
        wrong = tainted(self.graph, cone, fold.failed)
        self._held.update((unit, assumed[unit]) for unit in assumed.keys() - wrong)
        if wrong.isdisjoint(form):
            self._suprema.append((form, effort, highest.finish()))
            if both:
                self._suprema.append((scaled(-1, form), effort, lowest.finish()))
        if wrong:
            raise GuardsFailed(fold.failed)
        return highest

    def replaced(self, objective: Form, unit: int, slope: mpq) -> Form:
        """`objective`, with slope * z in place of the unit relu(z)."""
        node = self.graph.nodes[unit]
        if unit not in objective or not isinstance(node, Relu):
            raise Rejected(f"node {unit} is not a ReLU unit of the objective")
        change = {**scaled(slope, self.graph.opened(argument_of(node))), unit: -ONE}
        return combined([(ONE, objective), (objective[unit], change)])

    def objective(self, side: Side) -> Form:
        return scaled(side.sign, self.residuals[side.output])
