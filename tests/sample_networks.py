"""Small networks and shorthands that several tests use."""

import json
from fractions import Fraction

from verify import Box, Network, inputs, layer, prove, relu
from verify.kernel.certificate import write_certificate

UNIT = Box(x=(0, 1))
SQUARE = Box(x=(0, 1), y=(0, 1))
HAIR = Fraction(1, 2**3000)


def of_x(build):
    (x,) = inputs("x")
    return Network([x], [build(x)])


def of_xy(build):
    x, y = inputs("x y")
    return Network([x, y], [build(x, y)])


def tooth(t):
    return 2 * relu(t) - 4 * relu(t - Fraction(1, 2))


def square_of(x, m):
    t, total = x, x
    for k in range(1, m + 1):
        t = tooth(t)
        total = total - t / 4**k
    return total


def square(m):
    return of_x(lambda x: square_of(x, m))


def changed(network, place, amount):
    """`network` with `amount` added at (layer, unit, column); a column of None is the bias."""
    layers = network.layers
    index, unit, column = place
    if column is None:
        layers[index][1][unit] += amount
    else:
        layers[index][0][unit][column] += amount
    return Network.from_layers(layer(*each) for each in layers)


def status(statement):
    return prove(statement).status


def certificate(statement):
    return json.loads(json.dumps(write_certificate(prove(statement))))


def require_sharp(quantity, value):
    """The value is found exactly, proved as a bound, and refuted when a hair less."""
    assert prove(quantity).exact == value
    assert status(quantity <= value) == "proved"
    assert status(quantity <= value - HAIR) == "refuted"
    assert status(quantity < value) == "refuted"
