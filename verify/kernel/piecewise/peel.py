"""The rule `fold`: bound a side by peeling units off its objective, then folding what is left.

Peeling uses c*relu(z) = max(0, c*z) for c > 0, and c*relu(z) <= c*s*z for c < 0 and 0 <= s <= 1.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel import limits
from verify.kernel.balls import INFINITY, RATIONALS, Extended
from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.fields import Json, fields, integer, items, rational
from verify.kernel.formula import ONE, ZERO
from verify.kernel.ledger import Finding, Ledger
from verify.kernel.piecewise.circuit import (
    CONSTANT,
    Circuit,
    Form,
    Relu,
    argument_of,
    combined,
    residuals_of,
    scaled,
)
from verify.kernel.piecewise.extrema import Peak, Supremum
from verify.kernel.piecewise.fold import ExtremeTallies, Fold, LooseTallies
from verify.kernel.piecewise.polynomial import weighted
from verify.kernel.piecewise.polytope import cells_of
from verify.kernel.piecewise.stages import (
    Assumptions,
    check_foldable,
    compile_stages,
    opened,
    without_identities,
)
from verify.kernel.problem import Problem, Side

MOST_PEELED = 32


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
    loose: bool = False


def tainted(circuit: Circuit, cone: Sequence[int], failed: Iterable[int]) -> set[int]:
    """`failed`, and the nodes of `cone` that depend on them."""
    nodes = set(failed)
    for index in cone[cone.index(min(nodes)) :] if nodes else ():
        if not nodes.isdisjoint(circuit.operands[index]):
            nodes.add(index)
    return nodes


class Folder:
    """Suprema of forms over the problem's circuit. What one run proves serves the later ones."""

    def __init__(self, ledger: Ledger) -> None:
        self.circuit, forms = ledger.shared(residuals_of)
        self.residuals = [without_identities(self.circuit, form) for form in forms]
        self._ledger = ledger
        self._held: dict[int, bool] = {}
        self._suprema: list[tuple[Form, Effort, Supremum]] = []

    def supremum(self, objective: Form, assumptions: Assumptions, effort: Effort) -> Enclosure:
        cone = self.circuit.cone(objective)
        assumed = {unit: assumptions[unit] for unit in cone if unit in assumptions}
        form = opened(self.circuit, objective, assumed)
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

    def _run(self, form: Form, cone: list[int], assumed: Assumptions, effort: Effort) -> Supremum:
        ledger = self._ledger
        check_foldable(self.circuit, cone)
        start = cells_of(ledger.problem.region)
        program = compile_stages(self.circuit, form, cone, assumed)
        fold = Fold(
            program, LooseTallies() if effort.loose else ExtremeTallies(), ledger.tick, effort.cells
        )
        highest, lowest = Supremum(effort.digits, ledger.tick), Supremum(effort.digits, ledger.tick)
        both, negated = ledger.problem.norm == "sup", weighted([(-1, program.polynomial)])
        for cell, extremes in fold.cells(start):
            ledger.tick()
            highest.add(cell, program.polynomial, extremes.high, extremes.to_high)
            if both:
                lowest.add(cell, negated, -extremes.low, extremes.to_low)
        # The run computed every node correctly, up to the first failed guard on the way to it.
        wrong = tainted(self.circuit, cone, fold.failed)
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
        node = self.circuit.nodes[unit]
        if unit not in objective or not isinstance(node, Relu):
            raise Rejected(f"node {unit} is not a ReLU unit of the objective")
        change = {**scaled(slope, opened(self.circuit, argument_of(node), {})), unit: -ONE}
        return combined([(ONE, objective), (objective[unit], change)])

    def objective(self, side: Side) -> Form:
        return scaled(side.sign, self.residuals[side.output])

    def leaves(self, objective: Form, tree: object, depth: int = 0) -> list[Form]:
        """Forms whose pointwise maximum is at least `objective`."""
        if tree is None:
            return [objective]
        if depth == MOST_PEELED:
            raise Rejected(f"more than {MOST_PEELED} units are peeled")
        self._ledger.tick()
        objective = opened(self.circuit, objective, {})
        by_cases = isinstance(tree, dict) and "cases" in tree
        node = fields(tree, "peel", "unit cases" if by_cases else "unit slope then")
        unit = integer(node["unit"], "peel.unit", 0, len(self.circuit.nodes) - 1)
        if by_cases:
            branches = list(zip((ZERO, ONE), items(node["cases"], "peel.cases", 2)))
        else:
            branches = [(rational(node["slope"], "peel.slope"), node["then"])]
            if not (objective.get(unit, ZERO) < 0 and 0 <= branches[0][0] <= 1):
                raise Rejected(f"node {unit} needs a negative weight and a slope in [0, 1]")
        return [
            leaf
            for slope, subtree in branches
            for leaf in self.leaves(self.replaced(objective, unit, slope), subtree, depth + 1)
        ]


def read_assumptions(circuit: Circuit, step: Json) -> Assumptions:
    assumed = {}
    for name, active in (("active", True), ("inactive", False)):
        for entry in items(step.get(name, []), name):
            unit = integer(entry, name, 0, len(circuit.nodes) - 1)
            if not isinstance(circuit.nodes[unit], Relu) or unit in assumed:
                raise Rejected(f"node {unit} is not a ReLU unit, or is listed twice")
            assumed[unit] = active
    return assumed


def write_assumptions(assumed: Assumptions) -> Json:
    return {
        "active": sorted(unit for unit, active in assumed.items() if active),
        "inactive": sorted(unit for unit, active in assumed.items() if not active),
    }


def read_side(problem: Problem, step: Json) -> Side:
    output = integer(step["output"], "output", 0, problem.outputs - 1)
    side = Side(output, integer(step.get("sign", 1), "sign", -1, 1))
    if side not in problem.sides:
        raise Rejected(f"the norm {problem.norm} has no side of sign {side.sign}")
    return side


def read_digits(step: Json) -> int:
    return integer(step["digits"], "digits", 1, 4 * limits.DIGITS)


def read_cells(step: Json) -> int | None:
    """How many cells the step may need at once. A damaged network, which would not fold, is then
    rejected at once instead of being enumerated."""
    return integer(step["cells"], "cells", 1, 10**9) if "cells" in step else None


def check_fold(ledger: Ledger, step: Json) -> Finding:
    """With "lower", a fold that is neither peeled nor loose also bounds the side from below."""
    fields(step, "fold", "rule output sign digits", "active inactive cells loose peel lower")
    if not ledger.problem.is_extremum:
        raise Inapplicable(f"the rule fold does not bound the norm {ledger.problem.norm}")
    folder, side, tree = ledger.shared(Folder), read_side(ledger.problem, step), step.get("peel")
    assumed = read_assumptions(folder.circuit, step)
    leaves = folder.leaves(folder.objective(side), tree)
    effort = Effort(read_digits(step), read_cells(step), step.get("loose") is True)
    found = [folder.supremum(leaf, assumed, effort) for leaf in leaves]
    sharp = tree is None and not effort.loose
    return Finding(
        method="cell merging" if tree is None else "cell merging behind the last units",
        uppers={side: max(each.upper for each in found)},
        lower=found[0].lower if sharp and step.get("lower") is True else -INFINITY,
        trusts=tuple({name: None for each in found for name in each.trusts}),
        notes=found,
    )
