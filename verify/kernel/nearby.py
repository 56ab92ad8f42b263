"""The rule `nearby`: a problem with irrational constants is bounded through a rational one.

It is pi or sqrt(2) that is rounded, not the weight 4/pi, so the weights keep their ratios, and a
sawtooth still folds.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, reduce
from typing import NamedTuple, cast

from flint import arb
from gmpy2 import mpq

from verify.kernel import limits
from verify.kernel.algebra import Algebra
from verify.kernel.balls import BALLS, RATIONALS, above, ball, enclose_constant, precision
from verify.kernel.errors import Inapplicable, InputError
from verify.kernel.fields import Json, fields, integer
from verify.kernel.formula import ONE, Call, Formula, Real, call, variables_of
from verify.kernel.ledger import Finding, Ledger
from verify.kernel.network import Activation, Net, Row
from verify.kernel.nodes import UNIT, Constant, Linear, scaled
from verify.kernel.problem import Problem
from verify.kernel.reals import enclose_at
from verify.kernel.region import Span
from verify.kernel.subgraph import Subgraph

MOST_BITS = limits.PRECISION_BITS // 4


@lru_cache(maxsize=1024)
def _on_grid(value: Real, bits: int) -> tuple[mpq, mpq]:
    """Multiples of 2^-bits below and above `value`."""
    low, high = enclose_at(value, 2 * bits + 64)
    if not (isinstance(low, mpq) and isinstance(high, mpq)):
        raise Inapplicable("a constant is too large to round")
    unit = mpq(2) ** -bits
    return low // unit * unit, -(-high // unit) * unit


def _rounded(formula: Formula, bits: int) -> Formula:
    """From the inside out, each irrational constant gives way to a multiple of 2^-bits."""
    if not isinstance(formula, Call):
        return formula
    args = [_rounded(arg, bits) for arg in formula.args]
    try:
        result = call(formula.op, *args)
    except InputError as error:
        raise Inapplicable(f"once rounded: {error}") from None
    irrational = isinstance(result, Call) and all(isinstance(arg, mpq) for arg in args)
    return _on_grid(result, bits)[0] if irrational else result


def _rounded_network(net: Net, bits: int) -> Net:
    if net.is_rational and all(each.own is None for each in net.activations):
        return net

    def number(value: Real) -> mpq:
        return cast(mpq, _rounded(value, bits))

    def affine(row: Row, bias: Real) -> tuple[Row, Real]:
        return tuple((j, near) for j, w in row if (near := number(w))), number(bias)

    def activation(given: Activation) -> Activation:
        if given.own is None:
            return given._replace(slope=number(given.slope))
        return Activation.of(_rounded(given.own, bits), given.others)

    if isinstance(net, Subgraph):
        nodes = [
            Linear(0, scaled(number(node.value), UNIT)) if isinstance(node, Constant) else node
            for node in net.nodes
        ]
        return Subgraph(net.inputs, nodes, net.roots)
    moved = (layer.mapped(affine) for layer in net.layers)
    layers = (each._replace(activations=tuple(map(activation, each.activations))) for each in moved)
    return Net(net.inputs, tuple(layers))


def nearby_problem(problem: Problem, bits: int) -> Problem:
    """With its constants rounded, on a domain that holds the given one."""

    def outward(end: Real | None, side: int) -> mpq:
        if end is None:
            raise Inapplicable("constants are rounded on bounded domains only")
        return end if isinstance(end, mpq) else _on_grid(end, bits)[side]

    parts = tuple(
        part._replace(spans=tuple(Span(outward(a, 0), outward(b, 1)) for a, b in part.spans))
        for part in problem.region.parts
    )
    target = problem.target
    return replace(
        problem,
        network=_rounded_network(problem.network, bits),
        target=_rounded_network(target, bits)
        if isinstance(target, Net)
        else tuple(_rounded(formula, bits) for formula in target),
        region=replace(problem.region, parts=parts),
    )


class _Near(NamedTuple):
    """Each ball's upper end is a bound: on |value|, true or rounded, and on their distance."""

    size: arb
    gap: arb


def _times(a: _Near, b: _Near) -> _Near:
    return _Near(a.size * b.size, a.size * b.gap + a.gap * b.size)


class _Gaps(Algebra[_Near]):
    """Use inside `with precision(...)`."""

    def __init__(self, bits: int) -> None:
        self._bits = bits

    def rational(self, value: mpq) -> _Near:
        return _Near(ball(abs(value)), arb(0))

    def formula(self, formula: Formula, values: Mapping[str, _Near]) -> _Near:
        if isinstance(formula, Call) and not variables_of(formula):
            near = ball(cast(mpq, _rounded(formula, self._bits)))
            gap = (ball(enclose_constant(formula)) - near).abs_upper()
            return _Near(abs(near) + gap, gap)
        match formula:
            case Call("/", (top, bottom)) if not variables_of(bottom):
                return self.formula(Call("*", (top, Call("/", (ONE, bottom)))), values)
            case Call("^", (base, mpq() as n)) if n in range(limits.POLYNOMIAL_DEGREE + 1):
                return reduce(_times, [self.formula(base, values)] * int(n), self.rational(ONE))
        return super().formula(formula, values)

    def apply(self, op: str, args: Sequence[_Near]) -> _Near:
        if op == "*":
            return reduce(_times, args)
        if op not in ("+", "neg", "abs", "relu", "min", "max"):
            raise Inapplicable(f"this use of {op} is not continuous and piecewise polynomial")
        # None of these is larger than its arguments together, or moves by more than they do.
        return _Near(sum((a.size for a in args), arb(0)), sum((a.gap for a in args), arb(0)))


def enclose_gaps(problem: Problem, nearby: Problem, bits: int) -> list[mpq]:
    """For each output, how far the two residuals may be apart."""
    gaps = _Gaps(bits)
    with precision(2 * bits + 64):
        inputs = [
            gaps.rational(max(abs(cast(mpq, end)) for span in spans for end in span))
            for spans in zip(*(part.spans for part in nearby.region.parts))
        ]
        bounds = [above(residual.gap) for residual in problem.residuals(gaps, inputs)]
    if not all(isinstance(bound, mpq) for bound in bounds):
        raise Inapplicable("rounding the constants may change the values without bound")
    return cast("list[mpq]", bounds)


def check_nearby(ledger: Ledger, step: Json) -> Finding:
    problem = ledger.problem
    fields(step, "nearby", "rule bits lemma")
    if not problem.is_extremum:
        raise Inapplicable(f"the rule nearby does not bound the norm {problem.norm}")
    bits = integer(step["bits"], "bits", 1, MOST_BITS)
    nearby = nearby_problem(problem, bits)
    gaps = enclose_gaps(problem, nearby, bits)
    lemma = ledger.lemma(nearby, step["lemma"])
    uppers = {side: upper for side, upper in lemma.uppers.items() if isinstance(upper, mpq)}
    return Finding(
        method=f"{'; '.join(lemma.methods)}, with the constants rounded",
        uppers={side: upper + gaps[side.output] for side, upper in uppers.items()},
        trusts=tuple({RATIONALS, BALLS, *lemma.trusts}),
    )
