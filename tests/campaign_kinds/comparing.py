"""Networks of maxima and minima: sums of maxima, comparators, and trees."""

import oracles
from campaign_kinds import parts as p
from campaign_kinds.parts import EXTREMES, NAMES, Case, claim_of

from verify import Network, inputs, maximum, minimum
from verify.kernel.network_file import write_network

STRUCTURE, LEVELS = "dense.find_by_structure", "dense.levels.find_by_levels"


def _case(rng, point, output, target, domain, engine):
    network = write_network(Network(point, [output]).net)
    claim = claim_of(target, domain, rng.choice(EXTREMES))
    return Case(network, claim, oracles.by_z3, (engine,))


def _form(rng, point):
    return sum(p.small(rng) * x for x in (*point, 1))


def sums_of_maxima(rng):
    """Sums that are compared again, against the same multiplied out, perhaps with a term lost."""
    names = NAMES[: rng.randint(3, 4)]
    point = dict(zip(names, inputs(*names)))
    name, extreme = rng.choice((("max", maximum), ("min", minimum)))
    shared, left, right = (rng.sample([*names, "0", "1"], 2) for _ in range(3))
    other = rng.choice((shared, rng.sample(names, 2)))

    def value(terms):
        return extreme(point[t] if t in point else int(t) + 0 * point["x"] for t in terms)

    output = extreme(value(shared) + value(left), value(other) + value(right))
    terms = [f"{a} + {b}" for s, t in ((shared, left), (other, right)) for a in s for b in t]
    if rng.random() < 0.6:
        terms[0] = rng.choice((terms[1], f"{terms[0]} + ({p.small(rng) / 1000})", "x/2 + y/2"))
    domain = p.random_domain(rng, len(names), unbounded=0.4)
    return _case(rng, [*point.values()], output, f"{name}({', '.join(terms)})", domain, STRUCTURE)


def comparators(rng):
    """Some wires of a random network of comparators. Now and then one does more than compare."""
    names = NAMES[: rng.randint(3, 4)]
    point = inputs(*names)
    wires = list(point)
    for _ in range(rng.randint(3, 6)):
        i, j = rng.sample(range(len(wires)), 2)
        a, b = wires[i], wires[j] if rng.random() < 0.9 else 1 - wires[j]
        wires[i], wires[j] = minimum(a, b), maximum(a, b)
    ends = rng.choice(((0, 1), (-1, 2), (0, "inf"), ("-inf", 0), ("-inf", "inf")))
    cube = {"variables": list(names), "parts": [{"box": [list(map(str, ends))] * len(names)}]}
    domain = cube if rng.random() < 0.7 else p.random_domain(rng, len(names))
    target = rng.choice(("0", "max(min(x, y), min(x, z), min(y, z))", "relu(x) - 1"))
    return _case(rng, point, wires[0] - rng.choice(wires[1:]), target, domain, STRUCTURE)


def trees_of_extremes(rng):
    names = NAMES[: rng.randint(1, 3)]
    point = inputs(*names)

    def tree(depth):
        if not depth or rng.random() < 0.15:
            return _form(rng, point)
        return rng.choice((maximum, minimum))(tree(depth - 1) for _ in range(rng.randint(2, 3)))

    target = rng.choice(("0", p.affine(rng, names), "abs(x)"))
    return _case(rng, point, tree(2), target, p.random_domain(rng, len(names)), LEVELS)
