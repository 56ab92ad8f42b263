"""The rule `lattice`: every value is put in terms of maxima of affine forms, which then cancel.

With P and Q maxima of affine forms, relu(P - Q) = max(P, Q) - Q, and max(P, Q) is the maximum of
their union. A maximum is kept in a normal form, so that it does not depend on how it was built.
"""

from collections.abc import Callable
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel.balls import BALLS, INFINITY, RATIONALS, Extended
from verify.kernel.dense.boxes import outer_ends
from verify.kernel.errors import Inapplicable
from verify.kernel.fields import Json, fields
from verify.kernel.formula import ONE, ZERO
from verify.kernel.ledger import Finding, Ledger
from verify.kernel.piecewise.circuit import CONSTANT, Circuit, Form, Source, combined, scaled
from verify.kernel.problem import Side
from verify.kernel.region import Part

MOST_FORMS = 2**10
_MINUS = -ONE


def _minus(left: Form, right: Form) -> Form:
    return combined([(ONE, left), (_MINUS, right)])


def _rank(form: Form) -> list[tuple[int, int, mpq]]:
    """Sorts forms by their coefficients in turn: an order that shifting and scaling both keep."""
    terms = [(1, -node, c) if c > 0 else (-1, node, c) for node, c in sorted(form.items())]
    return [*terms, (0, 0, ZERO)]


class Maxima(Circuit):
    """A circuit on one box, whose further nodes are maxima of affine forms in the inputs."""

    def __init__(self, part: Part, tick: Callable[[], None]) -> None:
        super().__init__(len(part.spans))
        self.low, self.high = outer_ends(part)
        self._tick = tick
        self._members: dict[int, list[Form]] = {}
        self._maxima: dict[object, int] = {}
        for index, end in enumerate(self.low[1:]):
            if isinstance(end, mpq) and end == self.high[index + 1]:
                self.inputs[index] = self.rational(end)

    def enclose_above(self, affine: Form) -> Extended:
        total = ZERO
        for node, c in affine.items():
            end = self.high[node] if c > 0 else self.low[node]
            if isinstance(end, float):
                return INFINITY
            total += c * end
        return total

    def difference(self, form: Form) -> tuple[list[Form], list[Form], Form]:
        """Affine forms P and Q with form = max P - max Q; and max Q as a form."""
        nodes = [node for node in form if node in self._members]
        added, taken = [n for n in nodes if form[n] > 0], [n for n in nodes if form[n] < 0]
        if len(added) > 1 or len(taken) > 1:
            raise Inapplicable("a value is not a difference of two maxima of affine forms")
        affine = {node: c for node, c in form.items() if node not in self._members}
        plus = [combined([(ONE, affine), (form[n], f)]) for n in added for f in self._members[n]]
        minus = [scaled(-form[n], f) for n in taken for f in self._members[n]]
        return plus or [affine], minus or [{}], {n: -form[n] for n in taken}

    def _unbeaten(self, forms: list[Form], rivals: list[Form]) -> list[Form]:
        """`forms`, without those that some rival is at least as large as on the whole box."""
        self._tick()
        return [f for f in forms if not any(self.enclose_above(_minus(f, g)) <= 0 for g in rivals)]

    def _maximum(self, forms: list[Form]) -> Form:
        """max(forms) = first + scale * node, where the node's forms are 0, one led by 1, and so on."""
        if len(forms) > MOST_FORMS:
            raise Inapplicable(f"a maximum has more than {MOST_FORMS} affine forms")
        first, *others = sorted(forms, key=_rank)
        if not others:
            return first
        others = [_minus(form, first) for form in others]
        scale = abs(others[0][min(others[0])])
        members = [{}, *(scaled(1 / scale, form) for form in others)]
        key = tuple(tuple(sorted(form.items())) for form in members)
        if (node := self._maxima.get(key)) is None:
            node = self._maxima[key] = self._add(Source(), 1)
            self._members[node] = members
        return {**first, node: scale}

    def relu(self, form: Form) -> Form:
        plus, minus, subtracted = self.difference(form)
        plus = self._unbeaten(plus, minus)
        return _minus(self._maximum(plus + self._unbeaten(minus, plus)), subtracted)

    def step(self, form: Form) -> Form:
        raise Inapplicable("a jump is no maximum of affine forms")

    def product(self, left: Form, right: Form) -> Form:
        if not (left.keys() <= {CONSTANT} or right.keys() <= {CONSTANT}):
            raise Inapplicable("a product is no maximum of affine forms")
        return super().product(left, right)


class Peak(NamedTuple):
    """A side is at most `upper` on a part, which is the largest value of `affine` on its box."""

    side: Side
    part: Part
    upper: Extended
    affine: Form


def peaks_of(ledger: Ledger) -> list[Peak]:
    """Use as `ledger.shared(peaks_of)`. max P - max Q <= max over p of min over q of max (p - q)."""
    problem, peaks = ledger.problem, []
    for part in problem.region.parts:
        maxima = Maxima(part, ledger.tick)
        residuals = problem.residuals(maxima, maxima.inputs)
        for side in problem.sides:
            plus, minus, _ = maxima.difference(scaled(side.sign, residuals[side.output]))
            gaps = []
            for form in plus:
                ledger.tick()
                gaps.append(min((_minus(form, q) for q in minus), key=maxima.enclose_above))
            affine = max(gaps, key=maxima.enclose_above)
            peaks.append(Peak(side, part, maxima.enclose_above(affine), affine))
    return peaks


def check_lattice(ledger: Ledger, step: Json) -> Finding:
    problem = ledger.problem
    fields(step, "lattice", "rule")
    if not problem.is_extremum:
        raise Inapplicable(f"maxima of affine forms do not bound the norm {problem.norm}")
    uppers: dict[Side, Extended] = dict.fromkeys(problem.sides, -INFINITY)
    for peak in ledger.shared(peaks_of):
        uppers[peak.side] = max(uppers[peak.side], peak.upper)
    rational_ends = all(part.is_rational for part in problem.region.parts)
    return Finding(
        method="maxima of affine forms",
        uppers=uppers,
        trusts=(RATIONALS,) if rational_ends else (RATIONALS, BALLS),
    )
