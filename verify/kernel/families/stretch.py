"""The rule `stretch`: an L^p norm whose parameters scale out of the inputs.

With z = K*x, the integral of |tanh(K*x) - sign(x)| is at most 1/K times one that has no parameter.
"""

from gmpy2 import mpq

from verify.kernel.definedness import doubt_about
from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.families.case import Case
from verify.kernel.families.cells import read_value
from verify.kernel.families.integrals import carried_over, whole_exponent
from verify.kernel.families.rescale import Excesses, changed, problem_in
from verify.kernel.families.sums import UNITY, Sum
from verify.kernel.families.translation import unknowns_in
from verify.kernel.fields import Json, fields
from verify.kernel.formula import ONE
from verify.kernel.ledger import Ledger
from verify.kernel.problem import Problem


def error_in(case: Case) -> Excesses:
    whole_exponent(case)
    if case.error.measure.orders != (0,):
        raise Inapplicable("the rule stretch is for the norm of the error itself")
    space, inputs = case.start(case.error.domain[0], is_solid=True)
    residuals = case.residuals(space, list(inputs.values()), lambda _: None)
    return Excesses(space, residuals, {**case.symbols, **inputs})


def stretched(case: Case, old: Excesses, lets: object) -> tuple[Problem, Sum]:
    """The p-th power of the error's norm is at most this sum times that of the problem's value."""
    inputs, was = case.error.network.inputs, old.space
    given = fields(lets, "let", "", " ".join(inputs))
    new, volume = changed(old, given), UNITY
    for name, each in given.items():
        slope = read_value(was, each["be"], old.names).derivative(min(old.names[name].names))
        if not was.is_fixed(slope):
            raise Rejected(f"the new {name} must be a + b*{name}, with b in the parameters")
        volume *= was.function("abs", was.inverse(slope))
    space, axes = new.space, [min(old.names[name].names) for name in inputs]
    groups = new.sums[0].grouped(
        lambda name: not space.varies(name) and bool(unknowns_in(space, Sum.symbol(name)))
    )
    if len(groups) != 1 or not set(unknowns_in(space, *groups.values())) <= set(axes):
        raise Inapplicable("a parameter is left in the integrand")
    ((height, shape),) = groups.items()
    size = case.space.function("abs", carried_over(case, space, Sum({height: ONE})))
    factor = size ** whole_exponent(case) * carried_over(case, was, volume)
    return problem_in(new._replace(sums=[shape]), axes, case.error.norm), factor


def check_stretch(case: Case, step: Json) -> frozenset[int]:
    fields(step, "stretch", "rule let steps")
    problem, factor = stretched(case, error_in(case), step["let"])
    ledger = Ledger(problem, case.space.tick).lemma(problem, step["steps"])
    if doubt_about(ledger) or not isinstance(most := ledger.upper, mpq):
        raise Rejected(f"the norm is not bounded over {problem.region}")
    space, p = case.space, whole_exponent(case)
    space.notes.trusts.update(ledger.trusts)
    space.require(bound := case.bound(space), "the bound may be negative")
    case.note(
        f"the integral of |error|^{p} is at most {space.formula_of(factor)} times one over "
        f"{problem.region}, which is bounded by {'; '.join(ledger.methods)}"
    )
    return case.signs(low=None, high=space.reduced(factor * most**p - bound**p))
