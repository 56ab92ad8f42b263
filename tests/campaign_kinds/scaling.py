"""Random theorems on integrals that scale, Lipschitz functions, and loops on wide domains."""

from fractions import Fraction
from itertools import product

import mpmath
import oracles
from campaign_kinds.judging import STATEMENTS_PER_TRIAL, Wrong
from campaign_kinds.theorems import BUILDER, NUMBERS, theorem_of, try_to_prove

import verify
from verify import Box, Network, Real, Whole, activate, any_function, any_network, inputs

F = Fraction
_FACTORS = (1, F(1001, 1000), F(999, 1000), F(1, 2), 2)

# A unit, the same in mpmath, what it tends to, and the power of K by which it is divided.
_STEEP = (
    ("tanh", mpmath.tanh, "sign(z)", mpmath.sign, 0),
    ("sigmoid", mpmath.sigmoid, "heaviside(z)", lambda z: z >= 0, 0),
    ("gaussian", lambda z: mpmath.exp(-z * z), "0", lambda z: 0, 0),
    ("silu", lambda z: z * mpmath.sigmoid(z), "relu(z)", lambda z: max(z, 0), 1),
)


def stretched_integrals(trial, rng):
    (x,), (name, unit, limit, ideal, height) = inputs("x"), rng.choice(_STEEP)
    p, pace, low = rng.choice((1, 2)), rng.choice((1, 2, F(1, 2))), rng.choice((-1, 0, F(1, 4)))
    centre, least = rng.choice((0, F(1, 2))), rng.choice((1, F(1, 4)))

    def error(K):
        network = Network([x], [activate(name, pace * K * (x - centre)) / K**height])
        target = limit.replace("z", f"{pace}*(x - {centre})")
        return verify.lp_error(network, target, on=Box(x=(low, 1)), p=p)

    def norm(K):
        a, b = (float(pace * K * (end - centre)) for end in (low, 1))
        ends = sorted({a, b, *(z for z in (-30, -5, 0, 5, 30) if a < z < b)})
        area = mpmath.quad(lambda z: abs(unit(z) - ideal(z)) ** p, ends) / float(pace * K)
        return float(area) ** (1 / p) / float(K) ** height

    norms, rate = {K: norm(K) for K in map(F, (least, 3, 400))}, height + F(1, p)

    def judge(_, bound):
        for K, size in norms.items():
            if size > float(oracles.number(bound, K=K)) * (1 + 1e-9):
                raise Wrong(f"at K = {K} the norm is {size}")

    stated = theorem_of(error, K=Real(least, "inf"))
    sharp = F(max(size * float(K) ** rate for K, size in norms.items())).limit_denominator(10**5)
    for _ in range(STATEMENTS_PER_TRIAL):
        power = rate + rng.choice((0, 0, 0, F(1, 2), F(-1, 2)))
        try_to_prove(
            trial, rng, stated, "<=", f"{sharp * rng.choice(_FACTORS)}*K^-({power})", judge
        )


_MOVES = (
    lambda relu, x, h: x + h,
    lambda relu, x, h: x - h,
    lambda relu, x, h: x * (1 - h),
    lambda relu, x, h: relu(x - h),
    lambda relu, x, h: x + 3 * h,
    lambda relu, x, h: x,
)
_SHAPES = (lambda t: t, lambda t: -t, lambda t: abs(t - F(1, 2)), lambda t: abs(8 * t % 2 - 1) / 8)


def lipschitz_functions(trial, rng):
    """A mixture of the values of one function, which may leave its box."""
    (x,), moves = inputs("x"), rng.choices(_MOVES, k=2)
    weights = rng.choice(((1, 0), (F(1, 2), F(1, 2)), (2, -1), (1, F(1, 100))))

    def mixture(relu, f, x, h):
        return sum(w * f(move(relu, x, h)) for w, move in zip(weights, moves))

    def error(L, h):
        f = any_function(on=Box(x=(-1, 2)), lipschitz=L)
        near = any_network(f, on=Box(x=(-1, 2)), within=h)
        return verify.sup_error(
            Network([x], [mixture(verify.relu, near, x, h)]), f, on=Box(x=(0, 1))
        )

    def judge(_, bound):
        sizes = product((F(1, 3), F(50)), (F(1, 16), F(1)), (F(0), F(1, 2), F(1)))
        for (L, h, at), shape, sign, shift in product(sizes, _SHAPES, (1, -1), (0, 10**6)):

            def near(t, L=L, shape=shape, more=sign * h + shift):
                return L * shape(t) + more if -1 <= t <= 2 else 10**9

            gap = mixture(NUMBERS.relu, near, at, h) - L * shape(at) - shift
            if abs(gap) > oracles.number(bound, L=L, h=h):
                raise Wrong(f"at L = {L}, h = {h}, x = {at} the error is {gap}")

    stated = theorem_of(error, L=Real(0, "inf"), h=Real(0, 1))
    for _ in range(STATEMENTS_PER_TRIAL):
        bound = f"({rng.choice((1, 1, 2, 3))}*L + {rng.choice((1, 3))})*h*{rng.choice(_FACTORS)}"
        try_to_prove(trial, rng, stated, "<=", bound, judge)


_STEPS = (
    lambda r, t: 2 * r(t) - 4 * r(t - F(1, 2)) + 2 * r(t - 1),
    lambda r, t: r(t) - r(-t) / 3,
    lambda r, t: r(t) / 2 - r(-t),
    lambda r, t: r(t - 1) / 2 + t - r(t - 1),
    lambda r, t: r(1 - t),
)
_TARGETS = ("min(relu(x)^2, x)", "relu(x)", "min(x, 0)", "min(x, 1)", "x", "0")


def loops_by_region(trial, rng):
    (x,), place = inputs("x"), rng.randrange(len(_STEPS))
    target = _TARGETS[place] if rng.random() < 0.8 else rng.choice(_TARGETS)
    low, high = rng.choice(((-1, 1), (-2, 2), (1, 3), (-3, 0)))

    def recipe(ops, x, m):
        def step(k, t, s):
            new = _STEPS[place](ops.relu, t)
            return new, s - new / 4**k

        return ops.repeat(step, (x, x), times=m)[place == 0]

    def error(m):
        return verify.sup_error(
            Network([x], [recipe(BUILDER, x, m)]), target, on=Box(x=(low, high))
        )

    def judge(_, bound):
        for m, j in product((1, 2, 3, 6), range(49)):
            at = low + F(j * (high - low), 48)
            gap = recipe(NUMBERS, at, m) - oracles.number(target, x=at)
            if abs(gap) > oracles.number(bound, m=m):
                raise Wrong(f"at m = {m}, x = {at} the error is {gap}")

    stated = theorem_of(error, m=Whole(1))
    for _ in range(STATEMENTS_PER_TRIAL):
        rate = ("4^-m/4", f"{-low}*3^-m", f"{high}*2^-m", f"{high - 1}*2^-m", "4")[place]
        try_to_prove(trial, rng, stated, "<=", f"{rng.choice(_FACTORS)}*{rate}", judge)


def teeth_on_cells(trial, rng):
    """Zigzags, and maps that nearly are, between two neighbours of a grid or on one of them."""
    (x,), flanks, flaw = inputs("x"), rng.choice((2, 2, 3, 4)), rng.choice((None,) * 4 + (0, 1, 2))
    first, more = rng.choice(("2*i", "2*i + 1", "i", "i/2")), rng.choice((0, 0, 0, 1))
    length = rng.choice(("0", "1", "1", "1/2", "11/10"))
    ends = [f"({first} + {end})/{flanks}^m" for end in ("0", length)]

    def recipe(ops, x, m):
        def step(k, t):
            if flaw == 0:  # full, but not uniform
                return (3 * t - F(9, 2) * ops.relu(t - F(1, 3)),)
            turns = (2 * (-1) ** j * ops.relu(flanks * t - j) for j in range(1, flanks))
            zigzag = sum(turns, flanks * t)
            return (1 - zigzag if flaw == 1 else zigzag * F(9, 10) if flaw == 2 else zigzag,)

        (t,) = ops.repeat(step, (x,), times=m + more)
        return t * (1 - t) if length == "0" else t

    for _ in range(STATEMENTS_PER_TRIAL):
        rise = f"({flanks}^m*x - ({first}))"
        target = "0" if length == "0" else rng.choice((rise, f"1 - {rise}"))

        def error(m, i, target=target):
            return verify.sup_error(Network([x], [recipe(BUILDER, x, m)]), target, on=Box(x=ends))

        def judge(*_, target=target):
            for m, share in product((2, 3, 4), (0, F(1, 3), 1)):
                for i in range(2 ** (m - 2) + 1):
                    low, high = (oracles.number(end, m=m, i=i) for end in ends)
                    at = low + share * (high - low)
                    if recipe(NUMBERS, at, m) != oracles.number(target, x=at, m=m, i=i):
                        raise Wrong(f"at m = {m}, i = {i}, x = {at} it is not {target}")

        stated = theorem_of(error, m=Whole(2), i=Whole(0, "2^(m - 2)"))
        try_to_prove(trial, rng, stated, "<=", "0", judge)
