"""The rule `median`: an upper bound for a network smoothed by medians.

Cut [0, 1] into K cells, with the open strip (k/K - delta, k/K) at the end of all but the last, and
delta <= 1/(3K). Of x - delta, x and x + delta, at most one lies in a strip or outside [0, 1]. The
median of three numbers lies between any two of them. So a median along one input turns an error e
outside its strips into at most e + delta * sup|partial derivative of the target| everywhere.
"""

from collections.abc import Sequence
from itertools import product

from gmpy2 import mpq

from verify.kernel.balls import BALLS
from verify.kernel.compose.sameness import NamedUnits
from verify.kernel.definedness import is_plainly_defined
from verify.kernel.errors import Inapplicable, InputError, Rejected, located
from verify.kernel.fields import Json, fields, integer, rational
from verify.kernel.formula import ONE, ZERO
from verify.kernel.ledger import Finding, Ledger
from verify.kernel.network import RELU, RELU_DERIVATIVE, Net, zero_network
from verify.kernel.network_file import read_network
from verify.kernel.nodes import CONSTANT, Form, combined
from verify.kernel.problem import Problem
from verify.kernel.region import Part, Region, Span

MOST_CELLS = 10**5
MOST_INPUTS = 6


def good_region(variables: Sequence[str], cells: int, delta: mpq) -> Region:
    """The unit cube without the strips."""
    if not (cells >= 1 and 0 < delta * cells < 1):
        raise InputError("needs at least one cell, and 0 < delta < 1/cells")
    if cells ** len(variables) > MOST_CELLS:
        raise InputError(f"more than {MOST_CELLS} cells")
    spans = [Span(mpq(k, cells), mpq(k + 1, cells) - delta * (k + 1 < cells)) for k in range(cells)]
    return Region(tuple(variables), tuple(map(Part, product(spans, repeat=len(variables)))))


def lemma_problems(problem: Problem, inner: Net, cells: int, delta: mpq) -> tuple[Problem, Problem]:
    """The inner network's error on the good cells, and the target's slopes on the cube."""
    variables = problem.region.variables
    cube = Part((Span(ZERO, ONE),) * len(variables))
    if not (problem.is_extremum and isinstance(problem.target, tuple)):
        raise Inapplicable("the smoothing lemma bounds the distance from a formula")
    if RELU_DERIVATIVE in inner.activations:  # its lemma would leave out null sets
        raise Inapplicable("the inner network has the derivative of a ReLU, with no value at 0")
    if delta * cells * 3 > 1:
        raise Rejected(f"the smoothing lemma needs delta <= 1/{3 * cells}, not {delta}")
    for part in problem.region.parts:
        if not part.is_bounded_box or not all(map(cube.contains, zip(*part.spans))):
            raise Rejected("the smoothing lemma covers the unit cube only")
    try:
        good = good_region(variables, cells, delta)
    except InputError as error:  # the claim itself is in order, and another method may decide it
        raise Inapplicable(f"the smoothing lemma: {error}") from None
    blank = zero_network(len(variables), problem.outputs)
    return (
        Problem(inner, problem.target, good, problem.norm, problem.output),
        Problem(blank, problem.target, Region(variables, (cube,)), "partial"),
    )


def _median(units: NamedUnits, x: Form, y: Form, z: Form) -> Form:
    def excess(a: Form, b: Form) -> Form:
        return units.activate(RELU, combined([(ONE, a), (-ONE, b)]))

    least = combined([(ONE, x), (-ONE, excess(x, y))])
    most = combined([(ONE, x), (ONE, excess(y, x))])
    return combined([(ONE, least), (ONE, excess(z, least)), (-ONE, excess(z, most))])


def _smoothed(
    units: NamedUnits, inner: Net, point: list[Form], axes: int, delta: mpq
) -> list[Form]:
    if axes == 0:
        return units.network(inner, point)
    *before, x = point[:axes]
    moved = (combined([(ONE, x), (k * delta, {CONSTANT: ONE})]) for k in (-1, 0, 1))
    copies = [_smoothed(units, inner, [*before, y, *point[axes:]], axes - 1, delta) for y in moved]
    return [_median(units, *values) for values in zip(*copies)]


def check_median(ledger: Ledger, step: Json) -> Finding:
    fields(step, "median", "rule network cells delta good slopes")
    problem, inputs = ledger.problem, ledger.problem.network.inputs
    if inputs > MOST_INPUTS:
        raise Inapplicable(f"smoothing is followed in at most {MOST_INPUTS} inputs")
    with located("median.network"):
        inner = read_network(step["network"])
    cells, delta = integer(step["cells"], "cells", 1, MOST_CELLS), rational(step["delta"], "delta")
    on_good, of_target = lemma_problems(problem, inner, cells, delta)
    units = NamedUnits(inputs, ledger.tick)
    smoothed = _smoothed(units, inner, units.inputs, inputs, delta)
    units.require_same(problem.network, smoothed, "the medians of shifted copies")
    # The copies are read in the strips and outside the cube too, where no lemma is.
    if problem.network.may_be_undefined and not ledger.shared(is_plainly_defined):
        raise Inapplicable("a value is not seen to be defined on the whole domain")
    good, slopes = ledger.lemma(on_good, step["good"]), ledger.lemma(of_target, step["slopes"])
    if not isinstance(slope := slopes.upper, mpq):
        raise Rejected("no bound is shown on the target's slopes")
    moved, balls = inputs * delta * slope, [BALLS] * problem.network.may_be_undefined
    return Finding(
        method="the median smoothing lemma",
        uppers={side: e + moved for side, e in good.uppers.items() if isinstance(e, mpq)},
        trusts=tuple(dict.fromkeys((*good.trusts, *slopes.trusts, *balls))),
        outline=(
            f"the network is the median of {3**inputs} copies of an inner one, {delta} apart",
            f"on the {cells**inputs} good cell(s), the inner network errs by at most {good.upper}",
            *(f"  {line}" for line in good.outline[1:]),
            f"the target's partial derivatives are at most {slope}, which adds {moved}",
        ),
    )
