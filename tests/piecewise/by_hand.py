"""Shorthands for applying the piecewise rules by hand, so that no search hides a near miss."""

from fractions import Fraction

from gmpy2 import mpq
from oracles.enumeration import by_enumeration
from sample_networks import of_x, tooth

from verify import Box, Network, inputs
from verify.kernel.balls import INFINITY
from verify.kernel.certificate import write_problem
from verify.kernel.graph import polynomial_residuals_of
from verify.kernel.ledger import Ledger
from verify.kernel.network_file import write_network
from verify.kernel.nodes import Relu
from verify.kernel.parser import parse_constant
from verify.kernel.reals import compare

RAY, QUADRANT = Box(x=(0, "inf")), Box(x=(0, "inf"), y=(0, "inf"))


def step(rule, **more):
    return {"rule": rule, "output": 0, "digits": 6, **more}


def ledger_for(measure, formula, on):
    """The residual is `formula`."""
    point = inputs(*on.region.variables)
    return Ledger(measure(Network(point, [0]), f"-({formula})", on=on).problem)


def cube(size, span=(0, 1)):
    return Box(**{f"x{i}": span for i in range(size)})


def found(ledger, rule, **more):
    ledger.apply(step(rule, **more))
    return ledger.lower, ledger.upper


def require_narrow(lower, upper, value):
    if value == "inf":
        assert lower == upper == INFINITY
    else:
        truth = parse_constant(value)
        assert compare(lower, truth) <= 0 <= compare(upper, truth)
        assert upper - lower < mpq(1, 10**4)


def require_truth(ledger, rule, **more):
    """On all sides, the rule finds what plain enumeration does, and exactly if that is rational."""
    problem = ledger.problem
    truth = by_enumeration(write_network(problem.network), write_problem(problem))
    truth = truth.negated() if problem.norm == "min" else truth
    for output, sign in problem.sides:
        side = {"sign": sign, "lower": True} if problem.is_extremum else {}
        ledger.apply(step(rule, output=output, **side, **more))
    assert ledger.lower <= truth.high
    assert ledger.upper >= truth.low
    if truth.low == truth.high:
        assert ledger.lower == ledger.upper
    else:
        assert (ledger.upper - ledger.lower) * 10**6 <= abs(ledger.upper)


def ticks_of(ledger, rule, **more):
    """How often the step lets the caller look at the clock."""
    ticks = []
    ledger.tick = lambda: ticks.append(None)
    ledger.apply(step(rule, **more))
    return len(ticks)


def units_of(ledger):
    nodes = ledger.shared(polynomial_residuals_of).graph.nodes
    return [index for index, node in enumerate(nodes) if isinstance(node, Relu)]


def teeth(weights, tilt):
    def build(x):
        t, total = x, tilt * x
        for weight in weights:
            t = tooth(t)
            total = total + Fraction(weight) * t
        return total

    return of_x(build)


def rows(*entries):
    return [list(map(mpq, row)) for row in entries]
