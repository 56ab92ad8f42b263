"""Shorthands for working on the cells of one function, and mpmath's values to judge them by."""

from itertools import product

import mpmath
from gmpy2 import mpq

from verify import Box, Network, inputs, max_error
from verify.kernel.balls import ball, ends
from verify.kernel.ledger import Ledger
from verify.kernel.smooth.cells import Move, first_cells
from verify.kernel.smooth.expansion import expand
from verify.kernel.smooth.limits import Limit
from verify.kernel.smooth.models import space_of
from verify.kernel.smooth.prepared import prepare
from verify.kernel.smooth.ranges import Ranges
from verify.search.evaluation.multiprecision import Multiprecision

BITS = 64
MP = Multiprecision()
X, Y, Z = inputs("x y z")
ROUNDING = mpq(1, 2**40)


def box(*sides):
    return Box(**dict(zip("xyz", sides)))


def problem_for(function, on, measure=max_error):
    """The residual is `function`: a formula, or an expression in X, Y and Z."""
    on = box(*on) if isinstance(on, list) else on
    output, target = (0, f"-({function})") if isinstance(function, str) else (function, "0")
    return measure(Network([X, Y, Z][: len(on.variables)], [output]), target, on=on).problem


def prepared_for(*args):
    return prepare(Ledger(problem_for(*args)))


def cell_for(*args, bits=BITS):
    (cell,) = first_cells(prepared_for(*args), bits)
    return cell


def quantity_of(cell):
    return cell.prepared.objectives[0].quantity


def modelled(cell, order):
    for group in (0, 1):
        (cell,) = cell.after(Move("model", group, number=order))
    return cell


def expansion(cell, order):
    """The model of the whole function, or None, and the notes."""
    models, _, notes = expand(cell.prepared.cache, [quantity_of(cell).whole], cell.limits, order)
    return models and models[0], notes


def last_named(cell):
    """The last node that a kink or a jump reads; or else a partial function or a cut."""
    graph, named = cell.prepared.cache.graph, cell.prepared.named
    kinks = [node.argument for node in graph.nodes[:named] if hasattr(node, "argument")]
    linear = [index for index in range(named) if hasattr(graph.nodes[index], "form")]
    return max(kinks or linear)


def closed(sides):
    return {node: Limit.closed(*side) for node, side in enumerate(sides, 1)}


def value_at(prepared, form, point):
    return Ranges(prepared.cache, closed(zip(point, point))).of(form)


def grid(sides):
    """Pairs of model coordinates and the point that they stand for."""
    shares = [mpq(k, 8) for k in ((-8, -5, -1, 0, 3, 6, 8) if len(sides) == 1 else (-8, 3, 8))]
    for ts in product(shares, repeat=len(sides)):
        yield ts, [(a + b + t * (b - a)) / 2 for t, (a, b) in zip(ts, sides)]


def residual(problem, point):
    with mpmath.workprec(300):
        return problem.residuals(MP, list(map(MP.rational, point)))[0]


def rational(value):
    return mpq(*mpmath.libmp.to_rational(value._mpf_))


def holds(interval, value):
    """Whether `interval` holds an mpmath value, give or take mpmath's own error."""
    (low, high), value = interval, rational(value)
    slack = (1 + abs(value)) / 2**200
    return low <= value + slack and value - slack <= high


def values_at(cell, model, ts):
    return ends(space_of(len(ts)).value(model, list(map(ball, ts))))


def encloses(cell, model):
    return all(
        holds(values_at(cell, model, ts), residual(cell.prepared.problem, point))
        for ts, point in grid(cell.box)
    )


def just_above(found, value, slack=ROUNDING):
    return mpq(value) <= found <= mpq(value) + slack


def just_around(found, low, high, slack=ROUNDING):
    return just_above(-found[0], -mpq(low), slack) and just_above(found[1], high, slack)
