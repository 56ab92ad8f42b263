"""Random networks, targets and domains, as the JSON that certificates hold."""

from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

import oracles
from oracles.geometry import vertices
from oracles.program import half_spaces

NAMES = ("x", "y", "z", "u", "v")
EXTREMES = ("sup", "sup", "max", "min")


class Unit(NamedTuple):
    weights: list
    bias: Fraction = Fraction(0)
    activation: str = "relu"
    slope: Fraction = Fraction(0)


def small(rng, most=3):
    """From so few values that ties and degenerate cells are common."""
    return Fraction(rng.randint(-most, most), rng.choice((1, 1, 1, 2, 2, 3, 4)))


def generic(rng):
    return Fraction(rng.randint(-1000, 1000), 1024)


def extreme(rng):
    return Fraction(rng.choice((2, 10))) ** rng.choice((-30, -17, -9, 9, 17, 30))


def written(layers):
    def layer(units):
        weights, bias, activations, slopes = zip(*units)
        entry = {
            "weights": [list(map(str, row)) for row in weights],
            "bias": list(map(str, bias)),
            "activation": list(activations),
        }
        return entry | ({"slope": list(map(str, slopes))} if "leaky_relu" in activations else {})

    return {"format": 1, "inputs": len(layers[0][0].weights), "layers": list(map(layer, layers))}


def random_layers(rng, sizes, activations=("relu",), number=small, last=None):
    """`last` replaces `activations` in the last hidden layer."""
    layers = []
    for depth, (columns, width) in enumerate(pairwise(sizes), 3 - len(sizes)):
        kinds = ("identity",) if depth == 1 else last if depth == 0 and last else activations
        units = []
        for _ in range(width):
            weights = [number(rng) for _ in range(columns)]
            unit = Unit(weights, number(rng), rng.choice(kinds), small(rng))
            if units and number is small and rng.random() < 0.25:
                twin, scale = rng.choice(units), rng.choice((1, 1, -1, 2, -3, 0))
                bias = scale * twin.bias if rng.random() < 0.7 else rng.choice((unit.bias, -99))
                unit = unit._replace(weights=[scale * w for w in twin.weights], bias=bias)
            units.append(unit)
        layers.append(units)
    return layers


def _map_rows(layer, change):
    return [unit._replace(weights=change(unit.weights)) for unit in layer]


def disguised(rng, layers):
    """The same function, from shuffled and rescaled units."""
    layers = list(layers)
    wild = rng.random() < 0.3
    for depth in range(len(layers) - 1):
        units = layers[depth]
        order = rng.sample(range(len(units)), len(units))
        scales = [
            (extreme(rng) if wild else abs(small(rng)) or 1)
            if unit.activation in ("relu", "identity", "leaky_relu")
            else 1
            for unit in units
        ]
        scaled = [
            unit._replace(weights=[s * w for w in unit.weights], bias=s * unit.bias)
            for unit, s in zip(units, scales)
        ]
        layers[depth] = [scaled[j] for j in order]
        layers[depth + 1] = _map_rows(
            layers[depth + 1], lambda row, o=order, s=scales: [Fraction(row[j]) / s[j] for j in o]
        )
    return layers


def perturbed(rng, layers):
    """With one weight or bias changed: by a hair, by a lot, or by an extreme factor."""
    layers = [list(layer) for layer in layers]
    layer = rng.choice(layers)
    index = rng.randrange(len(layer))
    numbers = [*layer[index].weights, layer[index].bias]
    place = rng.randrange(len(numbers))
    hair = rng.choice((1, -1)) * Fraction(1, rng.choice((16, 1000, 10**12, 10**30)))
    numbers[place] += rng.choice((hair, hair, hair, small(rng), numbers[place] * extreme(rng)))
    layer[index] = layer[index]._replace(weights=numbers[:-1], bias=numbers[-1])
    return layers


def beside(left, right):
    """Two networks of equal depth, on the same inputs, with the outputs of both."""
    layers = [left[0] + right[0]]
    for a, b in zip(left[1:], right[1:], strict=True):
        before, after = [0] * len(a[0].weights), [0] * len(b[0].weights)
        layers.append(
            _map_rows(a, lambda row, z=after: row + z) + _map_rows(b, lambda row, z=before: z + row)
        )
    return layers


def affine(rng, names, number=small):
    return " + ".join([f"({number(rng)})", *(f"({number(rng)})*{x}" for x in names)])


def linear_target(rng, names):
    a, b, c = (affine(rng, names) for _ in range(3))
    options = (
        "0",
        a,
        a,
        f"abs({a})",
        f"max({a}, {b})",
        f"min({a}, {b}, {c})",
        f"relu({a}) - ({b})",
    )
    return rng.choice(options)


def quadratic_target(rng, names):
    a, b, c = (affine(rng, names) for _ in range(3))
    x, y = rng.choice(names), rng.choice(names)
    bowl = f"({small(rng)})*({' + '.join(f'({v} - ({small(rng)})/4)^2' for v in names)})"
    options = (f"{x}*{y}", f"({a})*({b})", bowl, f"({a})^2 - ({b})^2", f"abs({a})*({b}) + {c}")
    return rng.choice(options)


def higher_target(rng, names):
    factors = [f"({affine(rng, names)})" for _ in range(rng.choice((3, 4)))]
    powers = " + ".join(f"({small(rng)})*{rng.choice(names)}^{n}" for n in range(1, 5))
    return rng.choice(
        ("*".join(factors), powers, f"abs{factors[0]}^3", f"{factors[0]}^2*{names[0]}")
    )


def box(*spans):
    return {"box": [list(map(str, span)) for span in spans]}


def domain_of(*parts):
    return {"variables": list(NAMES[: len(parts[0]["box"])]), "parts": list(parts)}


def _span(rng, flat, unbounded):
    low = rng.choice((0, -1, small(rng)))
    high = low + (0 if rng.random() < flat else rng.choice((1, 2, abs(small(rng)) or 1)))
    return (
        "-inf" if rng.random() < unbounded else low,
        "inf" if rng.random() < unbounded else high,
    )


def _part(rng, size, flat, unbounded, cut):
    while True:
        part = box(*(_span(rng, flat, unbounded) for _ in range(size)))
        if rng.random() < cut:
            cuts = [[small(rng) for _ in range(size + 1)] for _ in range(rng.randint(1, 2))]
            cuts += [[-c for c in cuts[0]]] * (rng.random() < 2 * flat)
            part["cuts"] = [list(map(str, row)) for row in cuts]
        if "cuts" not in part or vertices(half_spaces(part, 10**6)):
            return part


def random_domain(rng, size, *, flat=0.1, unbounded=0.2, cut=0.3, union=0.2):
    """The keywords are chances: of a side of no width, of infinite ends, of cuts, of two parts."""
    ends = rng.choice((0.4, 1)) if rng.random() < unbounded else 0
    count = 2 if rng.random() < union else 1
    return domain_of(*(_part(rng, size, flat, ends, cut * (size < 4)) for _ in range(count)))


def plain_box(rng, size, flat=0):
    return random_domain(rng, size, flat=flat, unbounded=0, cut=0, union=0)


class Case(NamedTuple):
    """A quantity, the oracle that knows it, and the engines that may be forced to try it alone."""

    network: dict
    claim: dict
    oracle: object = oracles.by_enumeration
    engines: tuple = ()
    origin: object = None


def claim_of(target, domain, norm):
    return {
        "target": [target] if isinstance(target, str) else target,
        "domain": domain,
        "norm": norm,
    }
