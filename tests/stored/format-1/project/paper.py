"""A user's claims, beside the baseline that release 0.1.0 wrote for them. Change neither."""

import random
from fractions import Fraction as F

from verify import (
    Ball,
    Box,
    Cube,
    Network,
    Points,
    Reals,
    activate,
    all_of,
    claim,
    equal,
    error_range,
    exact,
    for_all,
    inputs,
    integral,
    l1_error,
    l2_error,
    layer,
    linear_pieces,
    lipschitz,
    r_norm,
    relu,
    sobolev_error,
    sup_error,
)

UNIT = Box(x=(0, 1))


def square(m):
    (x,) = inputs("x")
    tooth, total = x, x
    for k in range(1, m + 1):
        tooth = 2 * relu(tooth) - 4 * relu(tooth - F(1, 2))
        total = total - tooth / 4**k
    return Network([x], [total])


@claim(m=[1, 3, 30])
def error(m):
    yield sup_error(square(m), "x^2", on=UNIT) <= F(1, 4**m)
    yield square(m).depth == m


@claim
def norms():
    for norm in (l1_error, l2_error, lipschitz, sobolev_error):
        yield norm(square(2), "x^2", on=UNIT) <= 1
    yield linear_pieces(square(2), on=UNIT) == 4
    yield error_range(square(2), "x^2", on=UNIT).within(0, 1)


@claim
def joined():
    return exact(3) <= 5 and exact(1) <= 5


@claim
def cited():
    return all_of([exact(F(3**90, 7**60), "ratio") < "pi", exact(2) != 3]).trusting("a lemma")


@claim
def calculators():
    yield integral("x^2", on=UNIT) == F(1, 3)
    yield equal(square(1), "x^2", on=Points([0, F(1, 2), 1], "x"))
    yield sup_error(square(1), "x^2", on=UNIT).value() <= 1
    x, y = inputs("x y")
    yield r_norm(Network([x, y], [relu(x) - relu(y)]), on=Ball(2)) <= 9


@claim
def long_target():
    xs = inputs(" ".join(f"x{i}" for i in range(1, 21)))
    return equal(Network(xs, [sum(xs)]), " + ".join(f"x{i}" for i in range(1, 21)), on=Cube(20))


@claim
def smooth():
    (x,) = inputs("x")
    yield sup_error(Network([x], [activate("tanh", x)]), "sin(x)", on=UNIT) <= F(1, 10)
    yield sup_error(Network([x], [activate("sigmoid", x)]), on=Reals("x")) <= 1


@claim
def other_network():
    return sup_error(square(2), square(3), on=UNIT) <= 1


@claim
def dense():
    draw = random.Random(4)

    def weights(rows, columns):
        return [[F(draw.randint(-99, 99), 150) for _ in range(columns)] for _ in range(rows)]

    hidden = [layer(weights(24, columns), weights(1, 24)[0]) for columns in (9, 24, 24)]
    net = Network.from_layers([*hidden, layer(weights(1, 24), None, "identity")])
    return sup_error(net, on=Box(**{f"x{i}": (-1, 1) for i in range(9)})) <= 500


@claim
def general():
    (n,) = for_all("n", least=1)
    return n + 1 <= 2 * n


@claim(m=[1, 2], erratum="typo")
def too_tight(m):
    return sup_error(square(m), "x^2", on=UNIT) <= F(1, 40)


@claim(expect="tested")
def sampled():
    return True
