"""The rule `lattice`: a side that comes to max P - max Q, of affine forms, is bounded form by form.

max Q is at least any mixture of its forms, so each p in P needs one mixture that it barely passes.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel.balls import INFINITY, Extended
from verify.kernel.dense.boxes import box_trusts
from verify.kernel.dense.maxima import Maxima, frozen, minus
from verify.kernel.errors import Inapplicable, InputError, Rejected
from verify.kernel.fields import Json, fields, integer, items, rational
from verify.kernel.formula import ZERO
from verify.kernel.graph import residuals_of
from verify.kernel.ledger import Finding, Ledger
from verify.kernel.nodes import Form, combined, scaled
from verify.kernel.problem import Side
from verify.kernel.region import Part


class Difference(NamedTuple):
    """On the box around a part, the side is max `plus` - max `less`."""

    side: Side
    part: Part
    maxima: Maxima
    plus: list[Form]
    less: list[Form]

    def gaps(self, tick: Callable[[], None], given: dict[int, Form]) -> Iterator[Form]:
        """For each form of `plus`, itself less the mixture `given`, or the nearest of `less`."""
        known = set(map(frozen, self.less))
        for index, form in enumerate(self.plus):
            tick()
            if index in given:
                yield minus(form, given[index])
            elif frozen(form) in known:
                yield {}
            else:
                yield min((minus(form, q) for q in self.less), key=self.maxima.enclose_above)


def _differences_of(ledger: Ledger, *, sums: bool) -> list[Difference]:
    problem, (graph, forms), differences = ledger.problem, ledger.shared(residuals_of), []
    for part in problem.region.parts:
        maxima = Maxima(graph, part, graph.tick, sums=sums)
        residuals = maxima.values(forms)
        for side in problem.sides:
            plus, less = maxima.difference(scaled(side.sign, residuals[side.output]))
            differences.append(Difference(side, part, maxima, plus, less))
    return differences


_DIFFERENCES = {sums: partial(_differences_of, sums=sums) for sums in (False, True)}


def differences_of(ledger: Ledger, *, sums: bool) -> list[Difference]:
    """For each part, for each side."""
    return ledger.shared(_DIFFERENCES[sums])


def _read_mixtures(document: object, differences: list[Difference]) -> list[dict[int, Form]]:
    mixtures: list[dict[int, Form]] = [{} for _ in differences]
    for entry in items(document, "lattice.mixtures"):
        place, index, shares = items(entry, "lattice.mixtures", 3)
        place = integer(place, "lattice.mixtures", 0, len(differences) - 1)
        *_, plus, less = differences[place]
        terms: list[tuple[mpq, Form]] = []
        for share in items(shares, "lattice.mixtures"):
            rival, weight = items(share, "lattice.mixtures", 2)
            form = less[integer(rival, "lattice.mixtures", 0, len(less) - 1)]
            terms.append((rational(weight, "lattice.mixtures"), form))
        if sum((w for w, _ in terms), ZERO) != 1 or any(w < 0 for w, _ in terms):
            raise Rejected("the weights of a mixture must be positive, with sum 1")
        mixtures[place][integer(index, "lattice.mixtures", 0, len(plus) - 1)] = combined(terms)
    return mixtures


def check_lattice(ledger: Ledger, step: Json) -> Finding:
    problem = ledger.problem
    fields(step, "lattice", "rule", "sums mixtures")
    if not problem.is_extremum:
        raise Inapplicable(f"maxima of affine forms do not bound the norm {problem.norm}")
    if not isinstance(sums := step.get("sums", False), bool):
        raise InputError("lattice.sums: expected true or false")
    differences = differences_of(ledger, sums=sums)
    uppers: dict[Side, Extended] = dict.fromkeys(problem.sides, -INFINITY)
    for each, given in zip(differences, _read_mixtures(step.get("mixtures", []), differences)):
        upper = max(map(each.maxima.enclose_above, each.gaps(ledger.tick, given)))
        uppers[each.side] = max(uppers[each.side], upper)
    trusts = box_trusts(problem.region)
    return Finding(method="maxima of affine forms", uppers=uppers, trusts=trusts)
