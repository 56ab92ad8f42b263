"""Random theorems for the rules `rescale`, `fold` and `outliers`. What is proved is checked at
members, in plain numbers."""

from fractions import Fraction
from functools import reduce
from itertools import product
from random import Random

import oracles
from campaign_kinds.judging import STATEMENTS_PER_TRIAL, Wrong
from campaign_kinds.theorems import theorem_of, try_to_prove

import verify
from verify import Box, Network, Real, Whole, any_network, inputs
from verify.api.networks.programs import block_of_net

F = Fraction
_FACTORS = (1, 1, F(99, 100), F(1, 2), 2)


def _require(gap, bound, **values):
    if abs(gap) > oracles.number(bound, **values) + F(1, 10**60):
        raise Wrong(f"at {values} the error is {float(gap)}")


# The multiples of h*x at which the activation is read, their weights, and the order.
_STENCILS = (
    ((1, 0), (1, -1), 1),
    ((1, -1), (F(1, 2), F(-1, 2)), 1),
    ((1, 0, -1), (1, -2, 1), 2),
    ((2, 1, 0), (1, -2, 1), 2),
)
# Each with its first two derivatives at 0.
_ACTIVATIONS = {"exp": (1, 1), "sin": (1, 0), "cos": (0, -1), "sigmoid": (F(1, 4), 0)}


def step_sizes(trial, rng):
    """A difference quotient, which may be wrong only for very short steps."""
    (x,), name, (nodes, weights, order) = (
        inputs("x"),
        rng.choice(list(_ACTIVATIONS)),
        rng.choice(_STENCILS),
    )
    low, longest = rng.choice((-1, 0)), rng.choice((1, F(1, 4)))
    fault, limit = rng.choice((0, 0, 0, F(1, 10**9))), _ACTIVATIONS[name][order - 1]

    def error(h):
        units = sum(w * verify.activate(name, j * h * x) for j, w in zip(nodes, weights))
        network = Network([x], [(units + fault * h**order * x) / h**order])
        return verify.sup_error(network, f"({limit})*x^{order}", on=Box(x=(low, 1)))

    def gap(h, at):
        units = sum(w * oracles.number(f"{name}(z)", z=j * h * at) for j, w in zip(nodes, weights))
        return units / h**order + fault * at - limit * at**order

    steps = [longest * share for share in (1, F(1, 2), F(1, 9), F(1, 10**3), F(1, 10**12))]
    worst = {h: max(abs(gap(h, at)) for at in (low, F(1, 3), F(3, 4), 1)) for h in map(F, steps)}

    def judge(_, bound):
        for h, size in worst.items():
            _require(size, bound, h=h)

    stated = theorem_of(error, h=Real(0, longest, open="low"))
    for _ in range(STATEMENTS_PER_TRIAL):
        rate = rng.choice((1, 1, 2))
        sharp = max(worst[h] / h**rate for h in steps[:4]).limit_denominator(10**6)
        bound = f"{sharp * rng.choice(_FACTORS) * F(1001, 1000)}*h^{rate}"
        try_to_prove(trial, rng, stated, "<=", bound, judge)


_STEPS = ("x*y", "x*y", "x + y", "(x + y)/2", "max(x, y)", "x - y", "2*x*y", "x + y - x*y")


def _joined(values, step, shape):
    if shape == "chain" or len(values) == 1:
        return reduce(step, values)
    half = 1 << ((len(values) - 1).bit_length() - 1)
    return step(_joined(values[:half], step, shape), _joined(values[half:], step, shape))


def folds(trial, rng):
    """r inputs are joined by a block of which only its distance from a formula is known."""
    formula, shape, (x, y) = rng.choice(_STEPS), rng.choice(("tree", "chain")), inputs("x y")
    low, reach, clips = rng.choice((0, 0, -1)), rng.choice((1, 1, 2, "inf")), rng.random() < 0.5
    most = rng.choice(("1", "1/r", "1/r^2"))

    def clipped(value, relu):
        return low + relu(value - low) - relu(value - 1) if clips else value

    def error(r, delta):
        span = (f"-{reach}", reach)
        near = any_network(formula, on=Box(x=span, y=span), within=delta)
        step = Network([x, y], [clipped(near(x, y), verify.relu)])
        network, target = (verify.fold(each, r, shape=shape) for each in (step, formula))
        return verify.sup_error(network, target, on=verify.hypercube(r, low))

    def exact(a, b):
        return oracles.number(formula, x=a, y=b)

    def judge(_, bound):
        for r, share, seed in product((1, 2, 3, 6), (F(1), F(1, 64)), range(6)):
            draw, delta = Random(seed), share * oracles.number(most, r=r)

            def step(a, b, delta=delta, seed=seed):
                sign = (1, -1)[seed % 2] if seed < 4 else Random(hash((a, b))).choice((1, -1))
                is_inside = max(abs(a), abs(b)) <= oracles.number(str(reach))
                return clipped(exact(a, b) + sign * delta if is_inside else 50, lambda z: max(z, 0))

            point = [F(1) if seed < 2 else draw.choice((F(low), F(1), F(7, 8))) for _ in range(r)]
            gap = _joined(point, step, shape) - _joined(point, exact, shape)
            _require(gap, bound, r=r, delta=delta)

    stated = theorem_of(error, r=Whole(1), delta=Real(0, most))
    for _ in range(STATEMENTS_PER_TRIAL):
        growth = rng.choice(("(r - 1)", "(r - 1)", "r", "(r - 1)^2", "1", "(2^r - 2)"))
        try_to_prove(trial, rng, stated, "<=", f"{growth}*delta*{rng.choice(_FACTORS)}", judge)


def _median(a, b, c, relu):
    return a - relu(a - b) + relu(c - a + relu(a - b)) - relu(c - a - relu(b - a))


_VOTES = (
    *[_median] * 4,
    lambda a, b, c, relu: (a + b + c) / 3,
    lambda a, b, c, relu: b + relu(a - b),
    lambda a, b, c, relu: _median(a, b, c, relu) + relu(a - c - 9) / 1000,
)
_SHIFTS = (*[(-1, 0, 1)] * 4, (1, -1, 0), (-1, 0, 2), (0, 1, 2), (F(-1, 2), 0, 1), (-2, 0, 2))


def outvoted(trial, rng):
    """Three shifted copies of a network that is wrong on strips are joined."""
    vote, shifts, parts = rng.choice(_VOTES), rng.choice(_SHIFTS), rng.choice((2, 3, 3, 3, 5))
    (x,), copies, unit = inputs("x"), inputs("a b c"), Box(x=(0, 1))

    def error(K, delta, L, eps):
        f = verify.any_function(on=unit, lipschitz=L)
        inner = any_network(f, on=verify.good_region("x", cells=K, delta=delta), within=eps)
        values = [inner(x + shift * delta) for shift in shifts]
        joined = Network.of_program(block_of_net(Network(copies, [vote(*copies, verify.relu)]).net))
        return verify.sup_error(Network([x], [joined(*values)]), f, on=unit)

    def judge(_, bound):
        for K, share, sign, wild in product((1, 2, 3), (1, F(1, 3)), (1, -1), (99, -99, None)):
            delta, eps = F(share, parts * K), F(1, 50)

            def inner(t, K=K, delta=delta, sign=sign, wild=wild, eps=eps):
                is_good = 0 <= t <= 1 and not any(0 < F(k, K) - t < delta for k in range(1, K))
                return t + sign * eps if is_good else wild or Random(hash(t)).choice((99, -99))

            near = (F(k, K) + j * delta / 4 for k in range(K + 1) for j in range(-12, 9))
            for at in (at for at in near if 0 <= at <= 1):
                value = vote(*(inner(at + s * delta) for s in shifts), lambda z: max(z, 0))
                _require(value - at, bound, K=K, delta=delta, L=1, eps=eps)

    sizes, widths = Real(0, "inf"), Real(0, f"1/({parts}*K)", open="low")
    stated = theorem_of(error, K=Whole(1), delta=widths, L=sizes, eps=sizes)
    for _ in range(STATEMENTS_PER_TRIAL):
        bound = f"{rng.choice((1, 1, 1, F(99, 100)))}*eps + {rng.choice(_FACTORS)}*L*delta"
        try_to_prove(trial, rng, stated, "<=", bound, judge)
