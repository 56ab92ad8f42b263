"""Depth, width and the other sizes of a family, compared with a bound for all its members."""

from collections.abc import Callable, Mapping, Sequence

from gmpy2 import mpq

from verify.kernel.errors import Inapplicable
from verify.kernel.formula import ZERO, Formula, Variable, call, substitute
from verify.kernel.induction.inequalities import decide_for_all
from verify.kernel.induction.scheme import Scheme, Template
from verify.kernel.induction.series import expand
from verify.kernel.verdict import Verdict


def _never_zero(entry: Formula) -> bool:
    terms = list(expand(entry))
    return len(terms) == 1 and not any(power for _, power, _ in terms[0])


def _count(scheme: Scheme, measure: str) -> Formula:
    def amount(templates: Sequence[Template]) -> int:
        if measure == "nonzero_parameters":
            if not all(_never_zero(entry) for each in templates for entry in each.entries()):
                raise Inapplicable("a weight may be zero for some values of the parameter")
            return sum(1 for each in templates for _ in each.entries())
        return len(templates) if measure == "depth" else sum(len(each.bias) for each in templates)

    once = (*scheme.first, *(scheme.last if measure == "nonzero_parameters" else scheme.last[:-1]))
    if measure == "width":
        outer, inner = (max((len(t.bias) for t in ts), default=0) for ts in (once, scheme.block))
        if inner > outer and scheme.repeats(scheme.least) == 0:
            raise Inapplicable("the first member, which has no block, is narrower than the others")
        return mpq(max(outer, inner))
    constant = amount(once) + amount(scheme.block) * scheme.repeats(0)
    return call(
        "+", call("*", mpq(amount(scheme.block)), Variable(scheme.parameter)), mpq(constant)
    )


def decide_size(
    scheme: Scheme, measure: str, relation: str, bound: Formula, tick: Callable[[], None]
) -> Verdict:
    """`measure` is depth, width, units, nonzero_parameters or largest_parameter."""
    least, label = {scheme.parameter: scheme.least}, measure.replace("_", " ")
    if measure != "largest_parameter":
        return decide_for_all(_count(scheme, measure), relation, bound, least, tick, label)
    if relation[0] != "<":
        raise Inapplicable("only upper bounds on the largest parameter are proved for all members")

    def largest(templates: Sequence[Template], values: Mapping[str, Formula]) -> Formula:
        sizes = {call("abs", substitute(e, values)): None for t in templates for e in t.entries()}
        return call("max", ZERO, *sizes)

    outer = largest((*scheme.first, *scheme.last), {})
    if not (verdict := decide_for_all(outer, relation, bound, least, tick, label)):
        return verdict
    # Block k occurs in just the members m = k - offset + j, for j >= 0.
    later = call("+", Variable(scheme.index), Variable(scheme.parameter), mpq(-scheme.offset))
    values, ranges = {scheme.parameter: later}, {scheme.index: scheme.start, scheme.parameter: 0}
    inner = largest(scheme.block, values)
    if not decide_for_all(inner, relation, substitute(bound, values), ranges, tick):
        # That range may reach below the least member, so a failure in it refutes nothing.
        raise Inapplicable("a weight of the block is not shown to stay within the bound")
    return verdict
