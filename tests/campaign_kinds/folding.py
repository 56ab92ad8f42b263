"""Deep networks whose cells merge, with the faults and additions that test each merge."""

from fractions import Fraction

from campaign_kinds.parts import (
    Unit,
    beside,
    box,
    disguised,
    domain_of,
    perturbed,
    random_layers,
    small,
)

HALF = Fraction(1, 2)


def _teeth(rng, depth, start, shares, carry):
    """A carried affine function plus the sum of shares[k] times the k-th tooth of `start`.

    `start` and `carry` are (weights, bias). The sum travels on one unit, which clips it if it turns
    negative, or on a signed pair, or on an identity unit.
    """
    style, layers = rng.choice(("unsigned", "unsigned", "signed", "identity")), []
    peak = rng.choice((HALF, HALF, HALF, Fraction(1, 3), Fraction(3, 4)))
    for share in shares[:depth]:
        kind = "identity" if style == "identity" else "relu"
        units = [Unit(*start), Unit(start[0], start[1] - peak), Unit(*carry, kind)]
        units += [Unit([-w for w in carry[0]], -carry[1])] * (style == "signed")
        layers.append(units)
        tooth = [1 / peak, -1 / peak - 1 / (1 - peak), 0, 0][: len(units)]
        start = tooth, 0
        carry = [c + share * t for c, t in zip((0, 0, 1, -1), tooth)], 0
    return [*layers, [Unit(*carry, "identity")]]


def _mixed(weights, rows):
    return [sum(c * w for c, w in zip(weights, column)) for column in zip(*rows)]


def _clipped(rng, layers):
    *hidden, (last,) = layers
    low, high = rng.choice(((0, 1), (0, 1), (Fraction(1, 8), HALF), (-1, Fraction(15, 16))))
    if rng.random() < 0.5:
        clip = [Unit(last.weights, last.bias - level) for level in (low, high)]
        return [*hidden, clip, [Unit([1, -1], low, "identity")]]
    above = Unit([-w for w in last.weights], high - last.bias)
    return [*hidden, [above], [Unit([-1], high - low)], [Unit([1], low, "identity")]]


def _squares(depth):
    return [-Fraction(1, 4**k) for k in range(1, depth + 1)]


def square(rng, depth):
    return _teeth(rng, depth, ([1], 0), _squares(depth), ([1], 0))


def product(rng, depth):
    """xy = ((x + y)/2)^2 - ((x - y + 1)/2)^2 + (x - y)/2 + 1/4"""
    plus = _teeth(rng, depth, ([HALF, HALF], 0), _squares(depth), ([1, 0], HALF))
    minus = _teeth(rng, depth, ([HALF, -HALF], HALF), _squares(depth), ([HALF, -HALF], HALF))
    *hidden, last = beside(plus, minus)
    return [
        *hidden,
        [Unit(_mixed((1, -1), [unit.weights for unit in last]), -HALF / 2, "identity")],
    ]


def _one_input(rng):
    depth = rng.randint(4, 6)
    if rng.random() < 0.5:
        return square(rng, depth), rng.choice(("x^2", "x^2", "x^2", "0", "x^3"))
    shares = rng.choice(([0] * (depth - 1) + [1], [small(rng) / 2**k for k in range(depth)]))
    layers = _teeth(rng, depth, ([1], 0), shares, ([small(rng)], rng.choice((0, 1, 4))))
    return layers, rng.choice(("0", "x", "x*(1 - x)", "abs(x - 1/2)", "x*abs(x - 1/4)"))


def _two_inputs(rng):
    if rng.random() < 0.6:
        return product(rng, rng.randint(1, 2)), rng.choice(("x*y", "x*y", "x*y", "0"))
    depth, start = rng.randint(3, 4), rng.choice((([1, 0], 0), ([HALF, HALF], 0)))
    layers = _teeth(rng, depth, start, _squares(depth), ([1, rng.choice((0, 1))], 0))
    return layers, rng.choice(("x^2", "(x + y)^2/4", "x*y", "max(x, y)"))


def _zigzags(rng, inputs):
    """Any small network, fed with each input folded at uneven places. Unequal cells then merge."""
    layers, entering = [], [[int(i == j) for j in range(inputs)] for i in range(inputs)]
    for _ in range(rng.randint(2, 4) if inputs == 1 else rng.randint(1, 2)):
        peaks = [rng.choice((HALF, Fraction(1, 3), Fraction(3, 4))) for _ in entering]
        layers.append([Unit(row, b) for row, peak in zip(entering, peaks) for b in (0, -peak)])
        entering = [
            [0, 0] * i + [1 / peak, -1 / peak - 1 / (1 - peak)] + [0, 0] * (inputs - 1 - i)
            for i, peak in enumerate(peaks)
        ]
    head, last = random_layers(rng, [inputs, 2, 1], last=rng.choice((None, ("relu", "relu2"))))
    head = [unit._replace(weights=_mixed(unit.weights, entering)) for unit in head]
    nested = "x*abs(abs(abs(x - 1/2) - 1/4) - 1/8)"
    return [*layers, head, last], rng.choice(("0", "0", "1/3", nested))


def folded(rng, inputs):
    """(layers, target, domain)"""
    if rng.random() < 0.35:
        layers, target = _zigzags(rng, inputs)
    else:
        layers, target = _one_input(rng) if inputs == 1 else _two_inputs(rng)
    if rng.random() < 0.3:  # with a tilt, merged cells differ by constants that matter
        target += f" + ({small(rng) / rng.choice((1, 1000))})*{rng.choice('xy'[:inputs])}"
    if rng.random() < 0.5:
        layers = _clipped(rng, layers)
    if rng.random() < 0.4:
        layers = perturbed(rng, layers)
    spans = ((0, 1),) * 9 + ((0, HALF), ("1/3", 1), ("-1/4", "9/8"), ("1/7", "5/7"))
    parts = [box(*(rng.choice(spans) for _ in range(inputs)))]
    if inputs == 1 and rng.random() < 0.15:
        parts = rng.choice(([box((0, "1/4")), box((HALF, 1))], [box(("-inf", "inf"))]))
    if inputs == 2 and rng.random() < 0.15:
        parts[0]["cuts"] = rng.choice(([["1", "-1", "-1"]], [["0", "1", "-1"], ["0", "-1", "1"]]))
    return disguised(rng, layers), target, domain_of(*parts)
