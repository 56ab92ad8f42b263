"""What a user would do without netproof, on ReLU networks."""

from fractions import Fraction
from random import Random

from gmpy2 import mpq

from verify import Network, layer


def disguised(network: Network, seed: int = 0) -> Network:
    """The same ReLU network, with its hidden units shuffled and rescaled."""
    random, layers = Random(seed), []
    incoming = {column: (column, Fraction(1)) for column in range(network.inputs)}
    for index, (rows, bias, _) in enumerate(network.net.layers):
        hidden = index < int(network.depth)
        order = random.sample(range(len(rows)), len(rows)) if hidden else list(range(len(rows)))
        scales = [Fraction(random.randint(1, 9), random.randint(1, 9)) ** hidden for _ in order]
        weights = [
            {incoming[j][0]: weight * scale / incoming[j][1] for j, weight in rows[unit]}
            for unit, scale in zip(order, scales)
        ]
        biases = [bias[unit] * scale for unit, scale in zip(order, scales)]
        layers.append(layer(weights, biases, "relu" if hidden else "identity"))
        incoming = {unit: (place, scales[place]) for place, unit in enumerate(order)}
    return Network.from_layers(layers, inputs=network.inputs)


def z3_proves_product_bound(network: Network, bound: Fraction) -> bool:
    """|Mult_m - xy| <= bound on the unit square. As an expert would, we tell z3, unproved, that
    only one unit in each tooth, and the two of the clip, ever switch."""
    import z3

    x, y = z3.Reals("x y")
    values, layers = [x, y], network.net.layers
    teeth, sums_clip_and_output = [(1, 4)] * (len(layers) - 4), [(), (0,), (0,), ()]
    for (rows, bias, _), switching in zip(layers, teeth + sums_clip_and_output):
        sums = [
            z3.Sum([z3.RealVal(str(b)), *(z3.RealVal(str(w)) * values[j] for j, w in row)])
            for row, b in zip(rows, bias)
        ]
        values = [
            z3.If(z >= 0, z, 0) if unit in switching else z
            for unit, z in enumerate(map(z3.simplify, sums))
        ]
    error, limit = values[0] - x * y, z3.RealVal(str(bound))
    solver = z3.SolverFor("QF_NRA")
    solver.add(x >= 0, x <= 1, y >= 0, y <= 1, z3.Or(error > limit, error < -limit))
    return solver.check() == z3.unsat


def _halves(polygon, unit):
    below, above = [], []
    for u, v in zip(polygon, [*polygon[1:], polygon[0]]):
        if u[unit] <= 0:
            below.append(u)
        if u[unit] >= 0:
            above.append(u)
        if u[unit] < 0 < v[unit] or v[unit] < 0 < u[unit]:
            share = u[unit] / (u[unit] - v[unit])
            below.append([a + share * (b - a) for a, b in zip(u, v)])
            above.append(below[-1])
    return below, above


def enumerated_product_error(network: Network) -> mpq:
    """sup |network - xy| on the unit square, by visiting every polygon in gmpy2 rationals."""
    corners = [[mpq(x), mpq(y)] * 2 for x, y in ((0, 0), (1, 0), (1, 1), (0, 1))]
    layers, stack, worst = network.net.layers, [(0, corners)], mpq(0)
    while stack:
        depth, polygon = stack.pop()
        rows, bias, _ = layers[depth]
        polygon = [
            v[:2] + [sum([w * v[2 + j] for j, w in row], b) for row, b in zip(rows, bias)]
            for v in polygon
        ]
        if depth == len(layers) - 1:
            # xy minus an affine function is extremal on the edges.
            for (x, y, z), (u, v, w) in zip(polygon, [*polygon[1:], polygon[0]]):
                curve, slope = (u - x) * (v - y), w - z - x * (v - y) - y * (u - x)
                t = min(max(slope / curve / 2, 0), 1) if curve else 0
                worst = max(worst, abs(z - x * y), abs(z - x * y + t * (slope - t * curve)))
            continue
        parts = [polygon]
        for unit in range(2, 2 + len(rows)):
            parts = [
                half
                for part in parts
                for half in (
                    _halves(part, unit)
                    if min(v[unit] for v in part) < 0 < max(v[unit] for v in part)
                    else [part]
                )
            ]
        stack += [(depth + 1, [v[:2] + [max(z, 0) for z in v[2:]] for v in p]) for p in parts]
    return worst
