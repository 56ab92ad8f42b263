"""The rule `lattice`: every value is put in terms of maxima of affine forms, which then cancel.

With P and Q maxima of affine forms, relu(P - Q) = max(P, Q) - Q, and max(P, Q) is the maximum of
their union. A maximum is kept in a normal form, so that it does not depend on how it was built.
A unit of any other kind stays opaque, in the hope that it cancels as in relu(z) - relu(-z).
"""

from collections.abc import Callable, Iterable
from itertools import product
from math import prod
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel.balls import INFINITY, Extended
from verify.kernel.dense.boxes import box_trusts, outer_ends
from verify.kernel.errors import Inapplicable
from verify.kernel.fields import Json, fields
from verify.kernel.formula import ONE, ZERO
from verify.kernel.graph import Graph as Circuit
from verify.kernel.ledger import Finding, Ledger
from verify.kernel.nodes import Form, Node, Source, combined, scaled
from verify.kernel.problem import Side
from verify.kernel.region import Part

MOST_FORMS = 2**10
_OPAQUE_PER_INPUT = 4
MISFIT = "the network is not a difference of two maxima of affine forms"


def _minus(left: Form, right: Form) -> Form:
    """Most of this rule's time is spent here, and `combined` would multiply every term."""
    total = dict(left)
    for node, c in right.items():
        if node not in total:
            total[node] = -c
        elif difference := total.pop(node) - c:
            total[node] = difference
    return total


def _frozen(form: Form) -> tuple[tuple[int, mpq], ...]:
    return tuple(sorted(form.items()))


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
        self._opaque: dict[object, int] = {}
        self._relus: dict[object, Form] = {}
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

    def _terms(self, form: Form) -> tuple[Form, list[int], list[int]]:
        """The affine part of `form`, the further nodes that it adds, and those that it takes."""
        count = len(self.inputs)
        return (
            {node: c for node, c in form.items() if node <= count},
            [node for node, c in form.items() if node > count and c > 0],
            [node for node, c in form.items() if node > count and c < 0],
        )

    def difference(self, form: Form) -> tuple[list[Form], list[Form], Form] | None:
        """Affine forms P and Q with form = max P - max Q, and max Q as a form; or None."""
        affine, added, taken = self._terms(form)
        if len(added) > 1 or len(taken) > 1 or not self._members.keys() >= {*added, *taken}:
            return None
        plus = [combined([(ONE, affine), (form[n], f)]) for n in added for f in self._members[n]]
        minus = [scaled(-form[n], f) for n in taken for f in self._members[n]]
        return plus or [affine], minus or [{}], {n: -form[n] for n in taken}

    def _is_never_positive(self, form: Form) -> bool:
        """True only if that is proved. No further node is negative, so those taken can go."""
        affine, added, _ = self._terms(form)
        choices = [[(form[node], f) for f in self._members.get(node, ())] for node in added]
        return 0 < prod(map(len, choices)) <= MOST_FORMS and all(
            self.enclose_above(combined([(ONE, affine), *choice])) <= 0
            for choice in product(*choices)
        )

    def _opaque_relu(self, form: Form) -> Form:
        if self._is_never_positive(form):
            return {}
        if self._is_never_positive(scaled(-1, form)):
            return form
        scale = form[min(form)]
        key = _frozen(scaled(1 / scale, form))
        if key not in self._opaque:
            if len(self._opaque) > _OPAQUE_PER_INPUT * len(self.inputs):
                raise Inapplicable(MISFIT)
            self._opaque[key] = self._add(Source(), (), 1)
        unit = {self._opaque[key]: abs(scale)}
        return unit if scale > 0 else {**form, **unit}

    def _unbeaten(self, forms: list[Form], rivals: list[Form]) -> list[Form]:
        """`forms`, without those that some rival is at least as large as on the whole box."""
        kept = []
        for form in forms:
            self._tick()
            if not any(self.enclose_above(_minus(form, rival)) <= 0 for rival in rivals):
                kept.append(form)
        return kept

    def _maximum(self, forms: list[Form]) -> Form:
        """max(forms) = first + scale * node. The node's first form is 0; its next leads with 1."""
        if len(forms) > MOST_FORMS:
            raise Inapplicable(f"a maximum has more than {MOST_FORMS} affine forms")
        first, *others = sorted(forms, key=_rank)
        if not others:
            return first
        others = [_minus(form, first) for form in others]
        scale = abs(others[0][min(others[0])])
        members = [{}, *(scaled(1 / scale, form) for form in others)]
        key = tuple(map(_frozen, members))
        if (node := self._maxima.get(key)) is None:
            node = self._maxima[key] = self._add(Source(), (), 1)
            self._members[node] = members
        return {**first, node: scale}

    def relu(self, form: Form) -> Form:
        if (known := self._relus.get(key := _frozen(form))) is None:
            known = self._relus[key] = self._relu(form)
            # A value that waits for its turn is carried as relu(z) - relu(-z), layer after layer.
            self._relus[_frozen(scaled(-1, form))] = _minus(known, form)
        return known

    def _relu(self, form: Form) -> Form:
        self._tick()
        if (difference := self.difference(form)) is None:
            return self._opaque_relu(form)
        plus, minus, subtracted = difference
        plus = self._unbeaten(plus, minus)
        return _minus(self._maximum(plus + self._unbeaten(minus, plus)), subtracted)

    def _add(self, node: Node, operands: Iterable[int], degree: int) -> int:
        if not isinstance(node, Source):  # the kinds that a plain circuit adds may be negative
            raise Inapplicable(MISFIT)
        return super()._add(node, operands, degree)


class Peak(NamedTuple):
    """A side is at most `upper` on a part, which is the largest value of `affine` on its box."""

    side: Side
    part: Part
    upper: Extended
    affine: Form


def peaks_of(ledger: Ledger) -> list[Peak]:
    """Use as `ledger.shared(peaks_of)`. max P - max Q <= max_p min_q max (p - q)."""
    problem, peaks = ledger.problem, []
    for part in problem.region.parts:
        maxima = Maxima(part, ledger.tick)
        residuals = problem.residuals(maxima, maxima.inputs)
        for side in problem.sides:
            difference = maxima.difference(scaled(side.sign, residuals[side.output]))
            if difference is None:
                raise Inapplicable(MISFIT)
            plus, minus, _ = difference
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
    trusts = box_trusts(problem.region)
    return Finding(method="maxima of affine forms", uppers=uppers, trusts=trusts)
