"""Statements for all parameters, each with a bound that is sharp or nearly so."""

from fractions import Fraction

from verify import (
    Box,
    Network,
    Real,
    Whole,
    activate,
    any_network,
    exact,
    inputs,
    l2_error,
    linear_pieces,
    lipschitz,
    relu,
    repeat,
    sup_error,
    theorem,
)
from verify.search.families.proofs import find_proof
from verify.search.families.splitting import Effort
from verify.search.options import Options

x, y = inputs("x y")
UNIT, SIGNED = Box(x=(0, 1)), Box(x=(-1, 1))


def tooth(t):
    return 2 * relu(t) - 4 * relu(t - Fraction(1, 2))


def square(m):
    return Network(
        [x], [repeat(lambda k, t, s: (tooth(t), s - tooth(t) / 4**k), (x, x), times=m)[1]]
    )


def sawtooth(m):
    return Network([x], repeat(lambda k, t: (tooth(t),), (x,), times=m))


def interpolant(N):
    return Network([x], repeat(lambda j, s: (s + 2 * relu(x - j / N) / N,), (x / N,), times=N - 1))


def hats(N, **options):
    def step(j, s):
        return (s + relu(1 - abs(N * x - (j - 1))),)

    return Network([x], repeat(step, (0,), times=N + 1, **options))


def power(n, delta, reach=2):
    times = any_network("x*y", on=Box(x=(-1, 1), y=(-reach, reach)), within=delta)
    return Network([x], repeat(lambda k, p: (times(x, p),), (x,), times=n - 1))


def contraction(n, q):
    return Network([x], repeat(lambda k, s: (q * activate("tanh", s),), (x,), times=n))


def ramp(delta):
    return Network([x], [relu(x / delta) - relu(x / delta - 1)])


def stated(function, **ranges):
    return theorem(**(ranges or {"m": Whole(1)}))(function).statement(None)


def by_proof_alone(statement):
    """Raises `Rejected` if there is none. No member is tried, so no refutation can hide a fault."""
    return find_proof(statement.theorem, Effort(splits=8, halvings=0), Options.within(60))


# By the rule that they need: the ranges, and the quantity with its bound.
THEOREMS = {
    "enclose": ({}, lambda m: (sup_error(square(m), x**2, on=UNIT), 1 / 4 ** (m + 1))),
    "attain": ({}, lambda m: (lipschitz(square(m), x**2, on=UNIT), 1 / 2**m)),
    "integrate": ({}, lambda m: (l2_error(square(m), x**2, on=UNIT), exact("sqrt(1/30)") / 4**m)),
    "count": ({}, lambda m: (linear_pieces(sawtooth(m), on=UNIT), 2**m)),
    "size": ({}, lambda m: (square(m).depth, m)),
    "compare": ({}, lambda m: ((m + 1) ** 2 - m**2, 2 * m + 1)),
    "grid": (
        {"N": Whole(1)},
        lambda N: (sup_error(interpolant(N), x**2, on=UNIT), 1 / (4 * N**2)),
    ),
    "real": (
        {"delta": Real(0, 1, open="low")},
        lambda delta: (lipschitz(ramp(delta), on=SIGNED), 1 / delta),
    ),
}


def sharp(name, change=lambda bound: bound):
    ranges, both = THEOREMS[name]

    def claim(**values):
        quantity, bound = both(**values)
        return quantity == change(bound)

    return stated(claim, **ranges)
