"""Ways to damage a network, and a judge of the verdicts that shares no code with the engines.

A damaged network keeps the `origin` of the sound one, so composition is offered a false lead.
"""

import math
import operator
from dataclasses import replace
from itertools import product, starmap
from random import Random

import gmpy2
from gmpy2 import mpq

from verify import Network, inputs, relu
from verify.kernel.formula import Call, Variable
from verify.kernel.network import Net

SLIGHT, NARROW, HEIGHT = mpq(1, 2**20), mpq(1, 2**40), 64
BITS, ROUNDING = 400, mpq(1, 2**300)


def _with(network, net):
    return Network.of(replace(net, origin=network.net.origin), network.names)


def _edited(network, index, edit):
    layers = list(network.net.layers)
    rows, bias = [dict(row) for row in layers[index].rows], list(layers[index].bias)
    edit(rows, bias)
    kept = tuple(tuple((j, w) for j, w in row.items() if w != 0) for row in rows)
    layers[index] = layers[index]._replace(rows=kept, bias=tuple(bias))
    return _with(network, Net(network.net.inputs, tuple(layers)))


def _places(network, site, random, least=0):
    """(layer, unit, column) of a random weight, or of the largest terms at `site`, followed from
    the output back to the layer `least`."""
    layers, values, unit = network.net.layers, [site], 0
    if random:
        index = random.randrange(least, len(layers))
        rows = enumerate(layers[index].rows)
        yield random.choice([(index, unit, column) for unit, row in rows for column, _ in row])
        return
    for layer in layers:
        values.append(_through(layer, values[-1]))
    for index in reversed(range(least, len(layers))):
        sizes = {j: abs(value(w) * values[index][j]) for j, w in layers[index].rows[unit]}
        if not sizes:
            return
        yield index, unit, (unit := max(sizes, key=sizes.get))


def changed_weight(network, site, random):
    index, unit, column = next(_places(network, site, random))

    def edit(rows, bias):
        rows[unit][column] *= 1 + SLIGHT if random else mpq(-HEIGHT)

    return _edited(network, index, edit)


def changed_bias(network, site, random):
    index, unit, _ = next(_places(network, site, random))

    def edit(rows, bias):
        bias[unit] += -SLIGHT if random else mpq(HEIGHT)

    return _edited(network, index, edit)


def dropped_unit(network, site, random):
    def without(index, _, column):
        return _edited(network, index, lambda rows, bias: [row.pop(column, 0) for row in rows])

    (sound,) = output(network.net, site)
    candidates = starmap(without, _places(network, site, random, least=1))
    return max(candidates, key=lambda damaged: abs(output(damaged.net, site)[0] - sound))


def narrow_spike(network, site, random):
    """A pyramid at `site`, or a ridge through it.

    One hidden layer cannot make a pyramid, and with many inputs it has too many cells.
    """
    point = inputs(*(f"u{j}" for j in range(len(site))))
    gaps = [(x - a) / NARROW for x, a in zip(point, site)]
    if network.depth == 1 or len(site) > 3:
        along = sum(gap * 2**j for j, gap in enumerate(gaps))
        spike = relu(along + 1) - 2 * relu(along) + relu(along - 1)
    else:
        spike = relu(1 - sum(map(abs, gaps)))
    height = -SLIGHT if random else HEIGHT
    return _with(network, Network(point, [network(*point) + spike * height]).net)


# Without `random` each makes a gross fault that shows at `site`; with it, a slight one anywhere.
FAULTS = (changed_weight, changed_bias, dropped_unit, narrow_spike)

_OPERATIONS = {
    "+": lambda *terms: sum(terms),
    "*": lambda *factors: math.prod(factors),
    "/": operator.truediv,
    "^": lambda a, b: a ** (int(b) if b == int(b) else b),
    "neg": operator.neg,
    "abs": abs,
    "min": min,
    "max": max,
    "pi": gmpy2.const_pi,
    "e": lambda: gmpy2.exp(1),
    "identity": lambda z: z,
    "relu": lambda z: max(z, mpq(0)),
    "heaviside": lambda z: mpq(z >= 0),
    "sigmoid": lambda z: 1 / (1 + gmpy2.exp(-z)),
}
_RELATIONS = {"<=": operator.le, "<": operator.le, ">=": operator.ge, ">": operator.ge}


def _apply(name, *arguments):
    return (_OPERATIONS.get(name) or getattr(gmpy2, name))(*arguments)


def value(formula, values=None):
    """Exact where the operations are rational, and otherwise rounded by MPFR."""
    if isinstance(formula, Call):
        return _apply(formula.op, *(value(each, values) for each in formula.args))
    return values[formula.name] if isinstance(formula, Variable) else formula


def _through(layer, point):
    return [
        _apply(activation.name, value(bias) + sum(value(w) * point[j] for j, w in row))
        for row, bias, activation in zip(*layer)
    ]


def output(net, point):
    for layer in net.layers:
        point = _through(layer, point)
    return point


def _measured(problem, point):
    if isinstance(problem.target, Net):
        targets = output(problem.target, point)
    else:
        targets = [value(f, dict(zip(problem.region.variables, point))) for f in problem.target]
    gaps = [a - b for a, b in zip(output(problem.network, point), targets, strict=True)]
    return {"sup": max(map(abs, gaps)), "max": max(gaps), "min": min(gaps)}[problem.norm]


def _probes(region, site):
    """The spike's site, and corners and seeded points of each part."""
    random, points = Random(0), [site]
    for part in region.parts:
        spans = [(-9 if a is None else a, 9 if b is None else b) for a, b in part.spans]
        points += [tuple(map(mpq, corner)) for corner in product(*spans)]
        for _ in range(8):
            points.append([a + (b - a) * mpq(random.randrange(997), 997) for a, b in spans])
    return [point for point in points if region.contains(point)]


def _breaks(number, relation, bound):
    """Whether `number relation bound` fails by more than rounding can explain."""
    if abs(number - bound) <= ROUNDING:
        return relation in "<>"
    return relation == "==" or not _RELATIONS[relation](number, bound)


def judge_number(verdict, truth):
    """Checks a verdict on a quantity whose value is known. Returns whether its claim is broken."""
    assert verdict.lower - ROUNDING <= truth <= verdict.upper + ROUNDING, verdict
    broken = _breaks(truth, verdict.relation, value(verdict.bound))
    assert verdict.status == ("refuted" if broken else "proved"), verdict
    return broken


def judge_extremum(verdict, site):
    """Checks a verdict at its witness and at other points. Returns whether one breaks its claim."""
    problem, bound = verdict.problem, value(verdict.bound)
    sign, reach, own = (
        (-1, verdict.lower, ">=") if problem.norm == "min" else (1, verdict.upper, "<=")
    )
    # A point can only show that a maximum is too large, or a minimum too small.
    relation = own if verdict.relation == "==" else verdict.relation

    def breaks_at(point):
        number = _measured(problem, [value(x) for x in point])
        assert sign * number <= sign * reach + ROUNDING, f"{verdict} is passed at {point}"
        return relation in own and _breaks(number, relation, bound)

    probed = [breaks_at(point) for point in _probes(problem.region, site)]
    witnessed = verdict.witness is not None and breaks_at(verdict.witness)
    attained = verdict.upper if problem.norm == "min" else verdict.lower
    if any(probed) or witnessed or (relation in own and _breaks(attained, relation, bound)):
        assert verdict.status == "refuted", verdict
        assert witnessed and problem.region.contains(verdict.witness), verdict
    return witnessed
